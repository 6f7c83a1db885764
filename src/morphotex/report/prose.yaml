# How the methods paragraph names each built-in stage. [key] cites an entry of `references`.
stages:
  preprocess:
    resize: resizing
    crop: cropping
    grey: conversion to grey
    gaussian: Gaussian smoothing
    median: a median filter
    adaptive_median: an adaptive median filter [hwang]
    switching_median: a switching median filter that replaces only black and white pixels
    noise: added noise
    clahe: contrast-limited adaptive histogram equalisation [zuiderveld]
    perona_malik: anisotropic diffusion [perona]
    srad: speckle-reducing anisotropic diffusion [yu]
  segment:
    auto: an unsupervised method that was chosen for each image by its polarity, stain and object size
    unet: a small U-Net that was trained on the masks to give each pixel's direction to its object's centre
    otsu: Otsu's threshold [otsu]
    dye: a colour threshold for the stain
    bayes: a Bayesian classifier of pixel colours
    kmeans: k-means clustering of pixel colours
    per_cell: k-means clustering of the pixel colours of each cell
    fcm: fuzzy c-means clustering of pixel colours [bezdek]
    mean_shift: mean-shift clustering of pixel colours [comaniciu]
    hopfield: a Hopfield network on pixel colours
    refined: k-means clustering of pixel colours, corrected by a pixel classifier that was trained on the masks
    model: a separately trained model
  detector:
    combined: a boosted sliding-window detector [viola] on gradient [dalal], local-pattern [ojala] and rectangle features
    hog: a boosted sliding-window detector [viola] on histograms of oriented gradients [dalal]
    lbp: a boosted sliding-window detector [viola] on local binary patterns [ojala]
    haar: a boosted sliding-window detector on rectangle features [viola]
  descriptor:
    standard: Morphotex's standard blocks of texture [ojala] [guo], colour, filter-response and gradient [lowe] features, with shape where an object is outlined
    lbp: local binary patterns [ojala]
    cell_lbp: local binary patterns [ojala] in a grid of cells
    ltp: local ternary patterns [tan]
    ldp: local derivative patterns [zhang]
    ltrp: local tetra patterns [murala]
    mltrp: local tetra patterns [murala] in eight directions [achuthan]
    clbp: completed local binary patterns [guo]
    brint: BRINT patterns [liu]
    nrlbp: noise-resistant local binary patterns [ren]
    dis_sm: the dominant completed local binary patterns of each class [guo_dis]
    hog: histograms of oriented gradients [dalal]
    hog_blocks: block-normalised histograms of oriented gradients [dalal]
    sift: a bag of SIFT words [lowe]
    dense_sift: a bag of densely sampled SIFT words [lowe]
    glcm: grey-level co-occurrence features [haralick]
    radiomics: the radiomic features of the Image Biomarker Standardisation Initiative [zwanenburg]
    intensity: integrated intensity and its distribution
    colour: colour statistics
    colour_histogram: colour histograms
    shape: measures of the object's shape
    nuclei: measures of the nuclei
    dinov2: the embedding of a frozen pretrained network
    dinov2_layers: statistics of the tokens at four depths of a frozen pretrained network
  clean:
    kmeans: k-means clustering, which dropped samples that lay among another class [thangavel]
  select:
    cfs: correlation-based feature selection [hall]
    wrapper: a wrapper search with a classifier [kohavi]
    oner: their one-rule accuracy [holte]
    columns: a fixed list
    kidney_eight: a fixed list
  classifier:
    kernel_ridge: a kernel ridge classifier
    rbf_network: a radial basis function network
    rvm: a relevance vector machine [tipping]
    svm: a support vector machine [cortes]
    logistic: logistic regression
    knn: a nearest-neighbour classifier
    forest: a random forest [breiman]
    naive_bayes: naive Bayes
    oner: a one-rule classifier [holte]
    min_distance: a minimum-distance classifier
    garm: association rules found by a genetic search
    rough_set: rough-set rules [pawlak]
    nucleus_rules: fixed rules on the nuclei's size, shape and number
  regressor:
    kernel_ridge: kernel ridge regression
    rbf_network: a radial basis function network
    rvm: relevance vector regression [tipping]
    linear: linear ridge regression

# Pretrained networks, by the `model_type` of their config.
architectures:
  clip: CLIP [radford]
  clip_vision_model: CLIP [radford]
  dinov2: DINOv2 [oquab]
  dinov2_with_registers: DINOv2 with registers [oquab]
  resnet: ResNet [he_resnet]
  swin: Swin Transformer [liu_swin]
  vit: Vision Transformer [dosovitskiy]
  vit_mae: masked autoencoder [he_mae]

references:
  achuthan: Achuthan and Ayyallu Madangopal (2016). A bio medical waste identification and classification algorithm using MLTrP and RVM.
  akiba: "Akiba et al. (2019). Optuna: a next-generation hyperparameter optimization framework. KDD."
  bezdek: Bezdek (1981). Pattern Recognition with Fuzzy Objective Function Algorithms. Plenum.
  breiman: Breiman (2001). Random forests. Machine Learning 45.
  breiman_stacked: Breiman (1996). Stacked regressions. Machine Learning 24.
  comaniciu: "Comaniciu and Meer (2002). Mean shift: a robust approach toward feature space analysis. IEEE TPAMI 24."
  cortes: Cortes and Vapnik (1995). Support-vector networks. Machine Learning 20.
  dalal: Dalal and Triggs (2005). Histograms of oriented gradients for human detection. CVPR.
  dosovitskiy: "Dosovitskiy et al. (2021). An image is worth 16x16 words: transformers for image recognition at scale. ICLR."
  guo: Guo, Zhang and Zhang (2010). A completed modeling of local binary pattern operator for texture classification. IEEE TIP 19.
  guo_dis: Guo, Zhao and Pietikäinen (2012). Discriminative features for texture description. Pattern Recognition 45.
  hall: Hall (1999). Correlation-based feature selection for machine learning. PhD thesis, University of Waikato.
  haralick: Haralick, Shanmugam and Dinstein (1973). Textural features for image classification. IEEE TSMC 3.
  he_mae: He et al. (2022). Masked autoencoders are scalable vision learners. CVPR.
  he_resnet: He, Zhang, Ren and Sun (2016). Deep residual learning for image recognition. CVPR.
  holte: Holte (1993). Very simple classification rules perform well on most commonly used datasets. Machine Learning 11.
  hwang: "Hwang and Haddad (1995). Adaptive median filters: new algorithms and results. IEEE TIP 4."
  kohavi: Kohavi and John (1997). Wrappers for feature subset selection. Artificial Intelligence 97.
  liu: "Liu et al. (2014). BRINT: binary rotation invariant and noise tolerant texture classification. IEEE TIP 23."
  liu_swin: "Liu et al. (2021). Swin Transformer: hierarchical vision transformer using shifted windows. ICCV."
  lowe: Lowe (2004). Distinctive image features from scale-invariant keypoints. IJCV 60.
  murala: "Murala, Maheshwari and Balasubramanian (2012). Local tetra patterns: a new feature descriptor for content-based image retrieval. IEEE TIP 21."
  ojala: Ojala, Pietikäinen and Mäenpää (2002). Multiresolution gray-scale and rotation invariant texture classification with local binary patterns. IEEE TPAMI 24.
  oquab: "Oquab et al. (2023). DINOv2: learning robust visual features without supervision. arXiv:2304.07193."
  otsu: Otsu (1979). A threshold selection method from gray-level histograms. IEEE TSMC 9.
  pawlak: Pawlak (1982). Rough sets. International Journal of Computer and Information Sciences 11.
  perona: Perona and Malik (1990). Scale-space and edge detection using anisotropic diffusion. IEEE TPAMI 12.
  radford: Radford et al. (2021). Learning transferable visual models from natural language supervision. ICML.
  ren: Ren, Jiang and Yuan (2013). Noise-resistant local binary pattern with an embedded error-correction mechanism. IEEE TIP 22.
  rubin: Rubin (1981). The Bayesian bootstrap. Annals of Statistics 9.
  tan: Tan and Triggs (2010). Enhanced local texture feature sets for face recognition under difficult lighting conditions. IEEE TIP 19.
  thangavel: Thangavel and Mohideen (2010). Semi-supervised k-means clustering for outlier detection in mammogram classification.
  tipping: Tipping (2001). Sparse Bayesian learning and the relevance vector machine. JMLR 1.
  viola: Viola and Jones (2001). Rapid object detection using a boosted cascade of simple features. CVPR.
  yu: Yu and Acton (2002). Speckle reducing anisotropic diffusion. IEEE TIP 11.
  zare: Zare, Jiao and Glenn (2018). Discriminative multiple instance hyperspectral target characterization. IEEE TPAMI 40.
  zhang: Zhang et al. (2010). Local derivative pattern versus local binary pattern. IEEE TIP 19.
  zuiderveld: Zuiderveld (1994). Contrast limited adaptive histogram equalization. Graphics Gems IV.
  zwanenburg: Zwanenburg et al. (2020). The Image Biomarker Standardization Initiative. Radiology 295.

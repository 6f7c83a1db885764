# What a bundle calls each class that it may hold: STORED NAME: [CLASS, FIELD, ...].
# The stored names and fields are part of the format. To rename a class, change only its path; to rename an
# attribute, write its field as STORED=ATTRIBUTE. An estimator's parameters are saved under their public names.
class_predictor: [model.predictors.classifier.ClassPredictor, biases_, classes_, classifier_,
  covariate_model_, fusion_, novelty_, pipeline_, positive_, prevalence_, removed_, slope_, temperature_, threshold_]
number_predictor: [model.predictors.regressor.NumberPredictor, centre_, covariate_model_, coverage_, errors_,
  floor_, fusion_, novelty_, pipeline_, regressor_]
grade_predictor: [model.predictors.regressor.GradePredictor, centre_, covariate_model_, coverage_, cuts_,
  errors_, floor_, fusion_, grades_, novelty_, pipeline_, regressor_]
mask_predictor: [model.predictors.segmenter.MaskPredictor, object_regions_, trained_, usual_]
box_predictor: [model.predictors.detector.BoxPredictor, detector_, name_]
object_predictor: [model.predictors.instances.ObjectPredictor, classes_, classifier_, finder_, mean_counts_]
segmenter_finder: [model.predictors.finders.SegmenterFinder, trained_, whole_cells_]
detector_finder: [model.predictors.finders.DetectorFinder, detectors_, thresholds_]
feature_pipeline: [model.feature_pipeline.FeaturePipeline, case_sizes_, encoder_, learned_, pool_,
  selected_, support_]
novelty: [model.novelty.Novelty, space_=space, threshold_=threshold, used_=used]
feature_novelty: [model.feature_novelty.FeatureNovelty, encoder_=encoder, least_doubt_=least_doubt,
  subspaces_=subspaces, threshold_=threshold, weights_=weights]
learners.CFSSelector: [learners.selection.cfs.CFSSelector, merit_, relevance_, searched_, support_]
learners.ColumnSelector: [learners.selection.columns.ColumnSelector, support_]
learners.FeatureEncoder: [learners.encoding.FeatureEncoder, columns_, deviation_, mean_, nominal_, rooted_,
  scored_, shares_]
learners.ForestClassifier: [learners.forest.ForestClassifier, children_, classes_, features_, leaves_, roots_,
  thresholds_]
learners.FuzzyCMeans: [learners.clustering.fuzzy.FuzzyCMeans, cluster_centers_, labels_, n_iter_, objective_]
learners.GARMClassifier: [learners.garm.GARMClassifier, class_sizes_, class_weights_, classes_, conditions_,
  counts_, labels_, members_, unmatched_, wording_]
learners.Hopfield: [learners.clustering.hopfield.Hopfield, cluster_centers_, energy_, labels_]
learners.KMeans: [learners.clustering.kmeans.KMeans, cluster_centers_, inertia_, labels_, n_iter_]
learners.KMeansCleaner: [learners.outliers.KMeansCleaner, k_, keep_]
learners.KernelRidgeClassifier: [learners.ridge.KernelRidgeClassifier, block_columns_, block_weights_,
  classes_, gammas_, origin_, solution_, support_, vectors_, weights_]
learners.KernelRidgeRegressor: [learners.ridge.KernelRidgeRegressor, block_columns_, block_weights_, gammas_,
  mean_, origin_, scale_, solution_, support_, vectors_, weights_]
learners.LogisticClassifier: [learners.logistic.LogisticClassifier, classes_, coef_, intercept_]
learners.MeanShift: [learners.clustering.mean_shift.MeanShift, cluster_centers_, labels_, n_iter_]
learners.MinimumDistanceClassifier: [learners.min_distance.MinimumDistanceClassifier, classes_, encoder_,
  fill_, means_, variance_, weights_]
learners.NaiveBayesClassifier: [learners.naive_bayes.NaiveBayesClassifier, categories_, classes_, counted_,
  cuts_, deviations_, gaussian_, log_prior_, log_shares_, means_, offsets_]
learners.NeighboursClassifier: [learners.neighbours.NeighboursClassifier, binned_, classes_, counts_,
  encoder_, histograms_, others_, scales_, temperature_]
learners.NucleusRules: [learners.nucleus_rules.NucleusRules, classes_, positions_, table_]
learners.OneRClassifier: [learners.oner.OneRClassifier, class_sizes_, class_weights_, classes_, conditions_,
  counts_, feature_, labels_, members_, unmatched_, wording_]
learners.OneRSelector: [learners.selection.ranking.OneRSelector, scores_, support_]
learners.Pooling: [learners.pooling.Pooling, encoder_, filters_]
learners.RBFNetworkClassifier: [learners.rbf_network.RBFNetworkClassifier, alpha_, axes_, centres_, classes_,
  coef_, gamma_, intercept_, means_, noise_, origin_, seed_, temperature_, weights_]
learners.RBFNetworkRegressor: [learners.rbf_network.RBFNetworkRegressor, alpha_, axes_, centres_, coef_, gamma_,
  intercept_, mean_, means_, noise_, origin_, scale_, seed_, weights_]
learners.RVMClassifier: [learners.rvm.classifier.RVMClassifier, block_columns_, block_weights_, classes_,
  gammas_, origin_, solution_, support_, vectors_, weights_]
learners.RVMRegressor: [learners.rvm.regressor.RVMRegressor, block_columns_, block_weights_, gammas_, mean_,
  origin_, scale_, solution_, support_, vectors_, weights_]
learners.RoughSetClassifier: [learners.rough_set.RoughSetClassifier, class_sizes_, class_weights_, classes_,
  conditions_, counts_, dependency_, labels_, members_, reduct_, unmatched_, wording_]
learners.SVMClassifier: [learners.svm.SVMClassifier, block_columns_, block_weights_, classes_, gammas_,
  origin_, solution_, support_, vectors_, weights_]
learners.WrapperSelector: [learners.selection.wrapper.WrapperSelector, score_, support_]
descriptors.BRINT: [descriptors.patterns.completed.BRINT]
descriptors.CLBP: [descriptors.patterns.completed.CLBP]
descriptors.ColourHistogram: [descriptors.colour.ColourHistogram]
descriptors.ColourStatistics: [descriptors.colour.ColourStatistics]
descriptors.DeepEmbedding: [descriptors.deep.DeepEmbedding]
descriptors.DeepLayers: [descriptors.deep_layers.DeepLayers]
descriptors.DisSM: [descriptors.patterns.completed.DisSM, kept_]
descriptors.GLCM: [descriptors.glcm.GLCM]
descriptors.HOG: [descriptors.hog.HOG]
descriptors.LBP: [descriptors.patterns.binary.LBP]
descriptors.LDP: [descriptors.patterns.derivative.LDP]
descriptors.LTP: [descriptors.patterns.binary.LTP]
descriptors.LTrP: [descriptors.patterns.derivative.LTrP]
descriptors.MLTrP: [descriptors.patterns.derivative.MLTrP]
descriptors.NRLBP: [descriptors.patterns.resistant.NRLBP]
descriptors.Intensity: [descriptors.intensity.Intensity]
descriptors.Nuclei: [descriptors.nuclei.Nuclei]
descriptors.Radiomics: [descriptors.radiomics.descriptor.Radiomics]
descriptors.SIFTWords: [descriptors.sift.SIFTWords, empty_share_, vocabulary_]
descriptors.Shape: [descriptors.shape.Shape]
descriptors.Standard: [descriptors.standard.descriptor.Standard]
filters.AdaptiveMedian: [filters.median.AdaptiveMedian]
filters.CLAHE: [filters.tone.CLAHE]
filters.Crop: [filters.geometry.Crop]
filters.Gaussian: [filters.tone.Gaussian]
filters.Grey: [filters.tone.Grey]
filters.Median: [filters.median.Median]
filters.Noise: [filters.noise.Noise]
filters.PeronaMalik: [filters.diffusion.PeronaMalik]
filters.Resize: [filters.geometry.Resize]
filters.SRAD: [filters.diffusion.SRAD]
filters.SwitchingMedian: [filters.switching.SwitchingMedian]
segmentation.AutoSegmenter: [segmentation.auto.AutoSegmenter]
segmentation.BayesSegmenter: [segmentation.bayes.BayesSegmenter, regions_]
segmentation.DyeThreshold: [segmentation.dye.DyeThreshold]
segmentation.FuzzySegmenter: [segmentation.clusters.FuzzySegmenter]
segmentation.HopfieldSegmenter: [segmentation.clusters.HopfieldSegmenter]
segmentation.KMeansSegmenter: [segmentation.clusters.KMeansSegmenter]
segmentation.MeanShiftSegmenter: [segmentation.clusters.MeanShiftSegmenter]
segmentation.Otsu: [segmentation.otsu.Otsu]
segmentation.PerCellKMeans: [segmentation.per_cell.PerCellKMeans]
segmentation.RefinedKMeans: [segmentation.refined.RefinedKMeans, mean_, networks_, regions_, scale_, side_]
segmentation.UNetSegmenter: [segmentation.unet.segmenter.UNetSegmenter, colour_, dark_, diameter_,
  least_contrast_, regions_, steps_, weights_]
detection.WindowDetector: [detection.windows.WindowDetector, edge_features_, edge_offsets_, edge_weights_,
  shapes_, split_features_, split_thresholds_, votes_]

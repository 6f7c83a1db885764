"""The Gaussian block kernel that the RVM, the SVM and kernel ridge share."""

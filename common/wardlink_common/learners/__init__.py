"""The learners. Each fits one training set at every setting of its tuning grid."""

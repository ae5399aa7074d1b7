"""What sites and the coordinator share: the study, its questions, the learners and the model."""

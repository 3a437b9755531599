"""The rule files: rule definitions, and the facts about CUDA and frameworks that they use."""

- id: recipe-lint
  name: recipe-lint
  description: Checks that a feedstock's CUDA variants will be able to use a GPU.
  language: python
  entry: recipe-lint recipe
  files: ^(recipe|\.ci_support)/
  pass_filenames: false

# In the checkout: conda env create -f environment.yml && conda activate basisforge
name: basisforge
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - h5py>=3.11
  - matplotlib-base>=3.9
  - numba>=0.62,<0.69
  - numpy>=2.0
  - scikit-learn>=1.7
  - scipy>=1.13
  - pytest
  - pip
  - pip:
      - snakemake>=9.27,<10
      - --editable .

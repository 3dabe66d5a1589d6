# What a job imports, for `snakemake --sdm conda`. basisforge itself comes from where you run it.
channels:
  - conda-forge
dependencies:
  - python>=3.11,<3.14
  - h5py>=3.11
  - matplotlib-base>=3.9
  - numba>=0.62,<0.69
  - numpy>=2.0
  - scikit-learn>=1.7
  - scipy>=1.13
  - pip
  - pip:
      - openpyxl>=3.1.5
      - python-calamine>=0.12.0
      - filelock>=3.13
      - gymnasium>=1.1
      - jinja2>=3.1
      - lazy-loader>=0.4
      - mlxtend>=0.25.0
      - pillow>=13.0.0
      - platformdirs>=4
      - polars>=2.0
      - pydantic>=2.9
      - pyyaml>=6
      - threadpoolctl>=3.5
      - tqdm>=4.66
      - wrapt>=1.16

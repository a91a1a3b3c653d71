dependencies:
  - office::office-maps
  - pip: [office-plots]

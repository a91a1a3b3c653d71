name: sample
version: 1
items:
  - name: Alpha
    amount: 30

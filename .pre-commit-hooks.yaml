- id: skillgate-verify
  name: skillgate verify
  description: Checks that every skill is its pinned version, with the skillgate that is on the PATH.
  entry: skillgate verify
  language: system
  # A skill can lie anywhere, and its deletion names no file.
  always_run: true
  pass_filenames: false

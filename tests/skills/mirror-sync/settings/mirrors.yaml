url: https://yaml.test/

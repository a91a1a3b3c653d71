from setuptools import setup

setup(install_requires=["office-forms>1"])

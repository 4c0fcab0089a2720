"""A terminal inspector for SillyTavern lorebooks.

The supported interface is the command line. Apart from `__version__`, every module and name is internal.
"""

__version__ = "0.4.0"
__all__ = ["__version__"]

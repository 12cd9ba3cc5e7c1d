import os
import sys

from basemint import program

os.execv(program(), ["basemint", *sys.argv[1:]])

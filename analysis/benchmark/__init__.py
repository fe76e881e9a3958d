"""CCNLab's 30 conditioning experiments, and how well a learner explains them.

The designs and data in this folder's tables are from CCNLab (Bhattasali, Tomov and Gershman 2021;
github.com/nikhilxb/ccnlab, commit 5325e9f), under the MIT licence in LICENSE.md. The repaired
track, the directions and the column `split` are cuelab's.
"""

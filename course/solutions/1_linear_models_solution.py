"""
Solution: linear models as Gaussian processes
=============================================

The constant is the prior variance of each slope. A small one shrinks the slopes towards zero,
which is ridge regression.
"""

from sklearn.gaussian_process.kernels import ConstantKernel, DotProduct

from skgp_social import PanelGPRegressor


def answer(X, y):
    kernel = ConstantKernel(100.0, "fixed") * DotProduct(1.0, "fixed")
    return PanelGPRegressor(kernel=kernel, mean="zero").fit(X, y)

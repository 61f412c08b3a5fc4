"""Guard saved trees against an xgboost that is older than the one that grew them.

An older version reads a newer one's trees without complaint, and predicts wrongly.
"""


def xgboost_version() -> tuple[int, ...]:
    """Return the installed major and minor version."""
    import xgboost

    return tuple(map(int, xgboost.__version__.split(".")[:2]))


def require_xgboost(written_by: tuple[int, ...]) -> None:
    """Refuse trees that a later version wrote."""
    if written_by > xgboost_version():
        needed, installed = (".".join(map(str, v)) for v in (written_by, xgboost_version()))
        raise ValueError(
            f"This model holds boosted trees from xgboost {needed}, which the installed xgboost "
            f"{installed} would misread. Upgrade xgboost to {needed} or later, or fit it again."
        )

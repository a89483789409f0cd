from tests.distributions import install

__all__ = ["install"]

"""A table and a request as matrices. A request that cannot work is refused here, with its cause."""

from fewdim.training.problem.build import build_problem
from fewdim.training.problem.problem import Problem

__all__ = ["Problem", "build_problem"]

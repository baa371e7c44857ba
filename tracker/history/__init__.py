"""Lines of commits: trends, watched branches, regressions and bisection."""

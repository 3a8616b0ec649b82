from sklearn.datasets import load_wine


def example_csv() -> tuple[bytes, str]:
    """Chemical analyses of wines from three cultivars (Forina et al.), and the target's name."""
    wine = load_wine(as_frame=True)
    table = wine.data.assign(cultivar=wine.target.map(dict(enumerate("ABC"))))
    return table.to_csv(index=False).encode(), "cultivar"

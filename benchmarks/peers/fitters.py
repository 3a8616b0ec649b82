"""Times one way of fitting: `fitters.py NAME DATA.npz SETTINGS`. Each imports only its own library.

A fitter prepares its data, and returns the work to time. That work returns a function from test
rows to outputs, or for ICA the unmixing matrix.
"""

import ctypes
import json
import sys
import tempfile
import time
import warnings
from itertools import pairwise

import numpy as np


def fewdim_paper_bpnn(x, y):
    from fewdim.estimators import BPNNClassifier

    return lambda: BPNNClassifier(preset="paper").fit(x, y).predict


def fann(x, y):
    lib, pointer, floats = ctypes.CDLL("libfloatfann.so.2"), ctypes.c_void_p, ctypes.c_float
    lib.fann_create_standard_array.restype = lib.fann_read_train_from_file.restype = pointer
    lib.fann_run.restype = ctypes.POINTER(floats)
    width = x.shape[1]
    with tempfile.NamedTemporaryFile() as file:
        np.savetxt(
            file.name, np.hstack([x, np.eye(2)[y]]), header=f"{len(x)} {width} 2", comments=""
        )
        data = pointer(lib.fann_read_train_from_file(file.name.encode()))

    def work():
        net = pointer(lib.fann_create_standard_array(3, (ctypes.c_uint * 3)(width, width, 2)))
        lib.fann_set_training_algorithm(net, 0)  # sample by sample
        lib.fann_set_train_error_function(net, 0)  # plain squared error
        lib.fann_set_learning_rate(net, floats(0.9))
        lib.fann_train_on_data(net, data, 1000, 0, floats(0))
        return lambda new: [np.argmax(lib.fann_run(net, r.ctypes)[:2]) for r in np.float32(new)]

    return work


def fewdim_enn(x, y):
    from fewdim.estimators import ENNClassifier

    return lambda: ENNClassifier(preset="paper").fit(x, y).predict


def pygad(x, y):
    import pygad

    width, hot = x.shape[1], np.eye(2, dtype=np.float32)[y].T

    def outputs(genes, rows):
        genes = np.float32(genes)
        hidden = genes[:, : width * (width + 1)].reshape(-1, width, width + 1)
        output = genes[:, width * (width + 1) :].reshape(-1, 2, width + 1)
        values = 1 / (1 + np.exp(-(hidden[..., 1:] @ rows + hidden[..., :1])))
        return 1 / (1 + np.exp(-(output[..., 1:] @ values + output[..., :1])))

    def work():
        rows = np.ascontiguousarray(x.T, np.float32)
        search = pygad.GA(
            num_generations=1000,
            sol_per_pop=100,
            num_parents_mating=100,
            num_genes=(width + 2) * (width + 1),
            fitness_func=lambda _, g, __: 1 / ((outputs(g, rows) - hot) ** 2).mean(axis=(1, 2)),
            fitness_batch_size=100,
            parent_selection_type="rws",
            crossover_probability=0.08,
            mutation_probability=0.01,
            init_range_low=-1,
            init_range_high=1,
            random_seed=0,
        )
        search.run()
        best = search.best_solution(search.last_generation_fitness)[0]
        return lambda new: outputs(best[None], np.float32(new.T))[0].argmax(axis=0)

    return work


def fewdim_adam(x, y, batch, **settings):
    from fewdim.estimators import BPNNRegressor

    return lambda: BPNNRegressor(batch_size=batch, **settings).fit(x, y).predict


def sklearn_adam(x, y, hidden, batch, epochs):
    from sklearn.neural_network import MLPRegressor

    x, y = np.float32(x), np.float32(y)
    settings = {"batch_size": batch, "max_iter": epochs, "n_iter_no_change": epochs}
    network = MLPRegressor(
        hidden_layer_sizes=hidden, learning_rate_init=0.003, random_state=0, **settings
    )
    return lambda: network.fit(x, y).predict


def torch_adam(x, y, hidden, batch, epochs):
    import torch

    torch.set_num_threads(1)
    x, y = torch.tensor(np.float32(x)), torch.tensor(np.float32(y[:, None]))

    def work():
        layers = [torch.nn.Linear(*pair) for pair in pairwise([x.shape[1], *hidden, 1])]
        steps = [step for layer in layers for step in (layer, torch.nn.ReLU(inplace=True))]
        net = torch.nn.Sequential(*steps[:-1])
        optimiser = torch.optim.Adam(net.parameters(), 0.003, fused=True)
        for _ in range(epochs):
            order = torch.randperm(len(x))
            for rows, targets in zip(x[order].split(batch), y[order].split(batch), strict=True):
                optimiser.zero_grad()
                torch.nn.functional.mse_loss(net(rows), targets).backward()
                optimiser.step()
        return lambda new: net(torch.tensor(np.float32(new))).detach().numpy()[:, 0]

    return work


def fewdim_ica(x, y, **settings):
    from fewdim.estimators import AppleICA

    return lambda: AppleICA(**settings).fit(x).components_


def picard(x, y, ortho):
    from picard import picard

    def work():
        whitening, unmixing, _ = picard(x.T, ortho=ortho, extended=True, tol=1e-4, random_state=0)
        return unmixing @ whitening

    return work


def fastica(x, y):
    from sklearn.decomposition import FastICA

    return lambda: FastICA(whiten_solver="eigh", random_state=0).fit(x).components_


def fewdim_ica_rbf(x, y, units):
    from sklearn.pipeline import make_pipeline

    from fewdim.estimators import AppleICA, RBFRegressor

    network = RBFRegressor(units=units, width=3, refinements=0)
    return lambda: make_pipeline(AppleICA(), network).fit(x, y).predict


def sklearn_mlp(x, y, **settings):
    from sklearn.decomposition import PCA
    from sklearn.neural_network import MLPRegressor
    from sklearn.pipeline import make_pipeline

    x, y = np.float32(x), np.float32(y)
    steps = PCA(3, whiten=True), MLPRegressor(random_state=0, **settings)
    return lambda: make_pipeline(*steps).fit(x, y).predict


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    name, path, settings = sys.argv[1:]
    data = dict(np.load(path))
    work, times = globals()[name](data["x"], data["y"], **json.loads(settings)), []
    # The first run also loads code, so it counts only where it is long enough for that to vanish.
    while len(times) < 8 and (sum(times) < 2 or (len(times) < 2 and times[0] < 10)):
        start = time.perf_counter()
        fitted = work()
        times.append(time.perf_counter() - start)
    outputs = np.asarray(fitted(data["new"]) if callable(fitted) else fitted)
    print(json.dumps({"seconds": np.median(times[1:] or times), "outputs": outputs.tolist()}))

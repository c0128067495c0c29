"""Advances each ensemble of start.csv by one step of emcee, and saves the result with pandas and with NumPy."""
import sys

import emcee
import numpy as np
import pandas as pd


class WrongExponentMove(emcee.moves.StretchMove):
    """The stretch move with the Hastings factor z^d instead of z^(d-1), for d = 2."""

    def get_proposal(self, s, c, random):
        proposal, log_factors = super().get_proposal(s, c, random)
        return proposal, 2 * log_factors


np.random.seed(1)
move = WrongExponentMove() if sys.argv[1] == "faulty" else emcee.moves.StretchMove()
sampler = emcee.EnsembleSampler(4, 2, lambda x: -x @ x / 2, moves=move)
start = pd.read_csv("start.csv")
end = [sampler.run_mcmc(row.reshape(4, 2), 1, store=False).coords.ravel() for row in start.to_numpy()]
pd.DataFrame(end, columns=start.columns).to_csv("pandas.csv")
pd.DataFrame(end).to_csv("pandas-unnamed.csv", index=False, float_format="%.6f")
pd.DataFrame(end).astype("float32").to_csv("pandas-float32.csv", sep=";", decimal=",")
np.savetxt("numpy.csv", end, header="end points")

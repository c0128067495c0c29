package main

import (
	"context"
	"math/big"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/ledger"
	"github.com/exactmc/exactmc/posterior"
)

func showExamples(ctx context.Context, out *console) error {
	for _, example := range []func(*console) (ledger.Computation, error){describeShortRun, describeLowESS, describeBiasedSolver} {
		c, err := example(out)
		if err != nil {
			return err
		}
		l, err := ledger.New(c.WithContext(ctx))
		if err != nil {
			return err
		}
		var text strings.Builder
		if err := l.Write(&text, ledger.Text); err != nil {
			return err
		}
		out.printLine("\n%s", text.String())
	}
	return nil
}

// newFlipComputation estimates the mean of a fair sign, by a kernel that changes sign with probability eps.
func newFlipComputation(eps string, run chain.Run) (ledger.Computation, error) {
	signs, fair := exactmc.Vec("-1 1"), ledger.Weights(exactmc.Vec("1 1"))
	k, err := kernel.Flip(exactmc.Q(eps))
	return ledger.Computation{
		F: posterior.Polynomial(exactmc.Vec("0 1")...), Target: fair, Model: fair, Solver: fair, Discretized: fair,
		Kernel: k, Points: signs, Run: run,
		Labels: map[ledger.Stage]string{
			ledger.Target: "fair sign", ledger.Model: "fair sign", ledger.Solver: "fair sign", ledger.Discretization: "fair sign",
			ledger.MonteCarlo: "no run was made",
		},
	}, err
}

func describeShortRun(out *console) (ledger.Computation, error) {
	out.printLine("== 1. An invariant kernel is biased over a short run\n")
	out.printLine("The kernel flips between -1 and +1 with probability 1/1000, and the run starts at +1.")
	return newFlipComputation("1/1000", chain.Run{Start: kernel.Point(2, 1), N: 100})
}

func describeLowESS(out *console) (ledger.Computation, error) {
	out.printLine("== 2. An invariant kernel can have a low effective sample size\n")
	out.printLine("The kernel flips with probability 1/100, and the run starts at stationarity.")
	return newFlipComputation("1/100", chain.Run{Start: exactmc.Vec("1/2 1/2"), N: 10_000})
}

func describeBiasedSolver(out *console) (c ledger.Computation, err error) {
	out.printLine("== 3. A biased solver shifts the posterior\n")
	out.printLine("The prior is N(0, 1), the noise has variance 1, and the observation is 0.")
	zero, one := exactmc.Q("0"), exactmc.Q("1")
	var posteriors []posterior.Normal
	for _, forward := range []struct{ name, offset string }{{"exact map u", "0"}, {"solver's u + 2", "2"}} {
		distribution, z, err := posterior.Scalar{Forward: one, Offset: exactmc.Q(forward.offset), NoiseVar: one}.Condition(zero)
		if err != nil {
			return c, err
		}
		out.printLine("The %s gives %v, with normalizer %v = %.6g.", forward.name, distribution, z, z)
		posteriors = append(posteriors, distribution)
	}
	if err := showEvaluators(out); err != nil {
		return c, err
	}
	return ledger.Computation{F: posterior.AtMost(zero), Target: posteriors[0], Model: posteriors[0], Solver: posteriors[1],
		Discretized: posteriors[1]}, nil
}

// showEvaluators recomputes the solver's normalizer and P(u <= 0) by the second implementation.
func showEvaluators(out *console) error {
	const prec = 128
	zero, one := exactmc.Vec("0"), exactmc.Mat("1")
	p, err := posterior.Linear{PriorMean: zero, PriorCov: one, Forward: one, Offset: exactmc.Vec("2"), NoiseCov: one}.Condition(zero)
	if err != nil {
		return err
	}
	normalizer, err := p.EvaluateNormalizer(prec)
	if err != nil {
		return err
	}
	phi, err := posterior.EvaluatePhi(new(big.Float).SetPrec(prec).Sqrt(big.NewFloat(2)))
	if err != nil {
		return err
	}
	out.printLine("bigfloat gives the normalizer %.6g and Phi(sqrt(2)) = %.6g, and the proved bounds confirm both.", normalizer, phi)
	return nil
}

// solveLargeChain finds the stationary distribution of a chain with no structure to exploit but its sparsity.
func solveLargeChain(ctx context.Context, out *console) error {
	const states = 1000
	random := rand.NewPCG(1, 1)
	var entries []kernel.Entry
	for i := range states {
		entries = append(entries, kernel.Entry{From: i, To: (i + 1) % states, P: big.NewRat(4, 10)})
		for tenths := range int64(3) {
			entries = append(entries, kernel.Entry{From: i, To: int(random.Uint64() % states), P: big.NewRat(tenths+1, 10)})
		}
	}
	k, err := kernel.NewSparse(states, entries)
	if err != nil {
		return err
	}
	out.printLine("== 4. A chain of 1,000 states\n")
	out.printLine("Each state steps to the next in a ring, or to one of three states picked at random.")
	c, start := chain.New(k).WithContext(ctx), time.Now()
	distribution, err := c.Stationary()
	if err != nil {
		return err
	}
	out.printLine("Its exact stationary distribution took %s.", formatElapsed(start))
	out.printLine("State 0 has probability %s.", formatFraction(distribution[0]))
	return nil
}

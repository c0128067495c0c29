package main

import (
	"fmt"
	"log"
	"math/big"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/internal/tools/workload"
	"github.com/exactmc/exactmc/kernel"
)

// drawProblem draws a chain that may be reducible, periodic, reversible or stiff.
func (a *tester) drawProblem(sizes ...int) (*problem, *chain.Chain) {
	n := 1 + a.Intn(choose(a.Rand, sizes...))
	m := workload.Generator{Rand: a.Rand, Top: new(big.Int).Lsh(big.NewInt(1), choose[uint](a.Rand, 0, 3, 3, 7, 53, 120))}
	period := min(n, choose(a.Rand, 1, 1, 1, 2, 3))
	count := choose(a.Rand, 1, 2, 2, 3, 5, n)
	transitions := m.FromPattern(n, func(i int) (to []int) {
		next := (i + 1) % period
		for range 1 + a.Intn(count) {
			to = append(to, next+period*a.Intn((n-1-next)/period+1))
		}
		return to
	})
	switch a.Intn(8) {
	case 0:
		transitions = m.Grid(2+n/8, 1+a.Intn(min(n, 8)))
	case 1:
		transitions = m.Stages(1+n/12, 1+a.Intn(min(n, 12)))
	case 2, 3:
		both := make(workload.Chain, n)
		for i, row := range transitions {
			for _, transition := range row {
				both[i], both[transition.To] = append(both[i], transition),
					append(both[transition.To], workload.Transition{To: i, Weight: transition.Weight})
			}
		}
		transitions = both
	}
	n = len(transitions)
	for range choose(a.Rand, 0, 0, 1, n) {
		row := transitions[a.Intn(n)]
		row[0].Weight = new(big.Int).Lsh(row[0].Weight, 40)
	}
	p := &problem{transitions, m.Values(n), kernel.Point(n, a.Intn(n)), a.Perm(n)[:1+a.Intn(min(n, 3))]}
	k, err := kernel.NewSparse(n, transitions.Entries())
	if err != nil {
		log.Fatal(err)
	}
	return p, chain.New(k)
}

// exactAnswers has the library's exact answers, each as fractions or as the kind of its error.
type exactAnswers struct {
	Problem *problem            `json:"problem"`
	Answers map[string][]string `json:"answers"`
}

func (a *tester) checkChain() {
	p, c := a.drawProblem(8, 20, 40, 70)
	s := &exactAnswers{p, make(map[string][]string)}
	record := func(name string) func([]*big.Rat, error) {
		return func(values []*big.Rat, err error) {
			if err != nil {
				s.Answers[name], values = append(s.Answers[name], classifyError(err)), nil
			}
			for _, q := range values {
				s.Answers[name] = append(s.Answers[name], q.RatString())
			}
		}
	}
	wrapScalar := func(q *big.Rat, err error) ([]*big.Rat, error) { return []*big.Rat{q}, err }
	record("stationary")(c.Stationary())
	record("limit")(c.Limit(p.Start))
	record("variance")(wrapScalar(c.AsymptoticVariance(p.F)))
	record("kemeny")(wrapScalar(c.Kemeny()))
	h, err := c.Hit(p.Target...)
	if err != nil {
		log.Fatal(err)
	}
	for i := range p.Chain {
		record("probability")(wrapScalar(h.Probability(i)))
		record("time")(wrapScalar(h.MeanTime(i)))
	}
	a.compareWithPeer("chains", claim{Solved: s}, func() string { return fmt.Sprint(&expression{Problem: p}) })
}

func (a *tester) checkRun() {
	p, c := a.drawProblem(3, 6, 10)
	steps := func() int64 { return a.Int63n(choose[int64](a.Rand, 3, 100, 3000, 1e6, 1e17)) }
	run := chain.Run{Start: p.Start, BurnIn: choose(a.Rand, 0, steps()%3000), N: 1 + steps(), Thin: choose[int64](a.Rand, 1, 1, 2, 7)}
	average, err := c.Average(p.F, run)
	if err != nil {
		log.Fatal(err)
	}
	ask := func(op string, question func() (exactmc.Real, error), ints ...int64) {
		x, err := question()
		a.checkBounds(op, &expression{Op: op, Problem: p, Ints: ints}, x, err)
	}
	t := steps() % 5000
	ask("bias", average.Bias, run.BurnIn, run.N, run.Thin)
	ask("mse", average.MSE, run.BurnIn, run.N, run.Thin)
	ask("distance", func() (exactmc.Real, error) { return c.TotalVariation(p.Start, t) }, t)
	ask("autocovariance", func() (exactmc.Real, error) { return c.Autocovariance(p.F, t) }, t)
	ask("gap", c.SpectralGap)
}

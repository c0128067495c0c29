package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"time"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/kernel/kernelio"
)

// maxListed is the maximum number of states, and of labels, that a report lists.
const maxListed = 12

// A report describes the chain of a model file, from its first initial state.
type report struct {
	out   *console
	model *kernelio.Model
	chain *chain.Chain
	start int
}

func reportOnFile(ctx context.Context, out *console, path string, options []kernelio.Option) error {
	began := time.Now()
	model, err := kernelio.ReadFile(path, append(options, kernelio.WithContext(ctx))...)
	if err != nil {
		return adviseFlags(err)
	}
	out.printLine("%s: %d states, read in %s.", path, model.Kernel.Len(), formatElapsed(began))
	out.printLine("Repair: %v.", model.Repair)
	if model.Kernel.Len() > maxExactStates {
		out.printLine("The results come from proved enclosures: each has a relative error below 1e-11.")
	}
	r := report{out: out, model: model, chain: chain.New(model.Kernel).WithContext(ctx)}
	if starts := model.Labels["init"]; len(starts) > 0 {
		r.start = starts[0]
	}
	began = time.Now()
	for _, part := range []func() error{r.printLimit, r.printLabels} {
		if err := part(); err != nil {
			return err
		}
	}
	out.printLine("\nSolved in %s.", formatElapsed(began))
	return nil
}

// describeState names a state. Quoting keeps a file's text from driving the terminal.
func (r report) describeState(i int) string {
	if r.model.Names != nil {
		return fmt.Sprintf("state %.60q", r.model.Names[i])
	}
	return fmt.Sprintf("state %d", i)
}

// printLimit prints where the chain ends: its absorption probabilities, and its distribution unless that would repeat them.
func (r report) printLimit() error {
	classes, err := r.chain.Classes()
	if err != nil {
		return err
	}
	var closed []chain.Class
	var transient []int
	for _, class := range classes {
		if class.Closed {
			closed = append(closed, class)
		} else {
			transient = append(transient, class.States...)
		}
	}
	r.out.printLine("Communicating classes: %d, of which %d closed.", len(classes), len(closed))
	isAbsorbing := len(transient) > 0 && !slices.ContainsFunc(closed, func(c chain.Class) bool { return len(c.States) > 1 })
	if isAbsorbing || len(closed) > 1 {
		if err := r.printAbsorptions(closed, transient); err != nil || isAbsorbing {
			return err
		}
	}
	if len(closed) == 1 {
		r.out.printLine("\nThe stationary distribution, with period %d:", closed[0].Period)
	} else {
		r.out.printLine("\nThe limiting distribution from %s:", r.describeState(r.start))
	}
	n := r.model.Kernel.Len()
	start := kernel.Point(n, r.start)
	distribution, err := solveVector(n,
		func() ([]*big.Rat, error) { return r.chain.Limit(start) },
		func() ([]exactmc.Real, error) { return r.chain.EncloseLimit(start) })
	if err == nil {
		r.printLargest(distribution, r.describeState)
	}
	return err
}

// printLargest prints the largest of the positive probabilities.
func (r report) printLargest(probabilities []answer, describe func(index int) string) {
	var support []int
	for i, p := range probabilities {
		if p.estimate.Sign() > 0 {
			support = append(support, i)
		}
	}
	slices.SortStableFunc(support, func(i, j int) int { return probabilities[j].estimate.Cmp(probabilities[i].estimate) })
	for _, i := range support[:min(len(support), maxListed)] {
		r.out.printLine("  %s: %v", describe(i), probabilities[i])
	}
	if len(support) > maxListed {
		r.out.printLine("  and %d more", len(support)-maxListed)
	}
}

// printAbsorptions reports on the first transient states, the initial state first. On a large chain it reports on one.
func (r report) printAbsorptions(closed []chain.Class, transient []int) error {
	slices.Sort(transient)
	if k := slices.Index(transient, r.start); k > 0 {
		transient = slices.Insert(slices.Delete(transient, k, k+1), 0, r.start)
	}
	n, startCount := r.model.Kernel.Len(), maxListed
	if n > maxExactStates {
		startCount = 1
	}
	describeClass := func(k int) string {
		states := closed[k].States
		if len(states) == 1 {
			return "absorbed in " + r.describeState(states[0])
		}
		return fmt.Sprintf("absorbed in the class of %s (%d states)", r.describeState(states[0]), len(states))
	}
	for _, start := range transient[:min(len(transient), startCount)] {
		r.out.printLine("\nAbsorption from %s:", r.describeState(start))
		absorption, err := r.chain.Absorb(kernel.Point(n, start))
		if err != nil {
			return err
		}
		probabilities, err := solveVector(n, absorption.Probabilities, absorption.EncloseProbabilities)
		if err != nil {
			return err
		}
		r.printLargest(probabilities, describeClass)
		if err := r.printAnswer("mean steps", absorption.MeanTime, absorption.EncloseMeanTime); err != nil {
			return err
		}
	}
	if len(transient) > startCount {
		r.out.printLine("\nTransient states not shown: %d.", len(transient)-startCount)
	}
	return nil
}

func (r report) printLabels() error {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(r.model.Labels)), func(name string) bool {
		return name == "init" || len(r.model.Labels[name]) == 0
	})
	for _, name := range names[:min(len(names), maxListed)] {
		r.out.printLine("\nReaching %.60q from %s:", name, r.describeState(r.start))
		if err := r.printHitting(r.model.Labels[name]); err != nil {
			return err
		}
	}
	if len(names) > maxListed {
		r.out.printLine("\nThere are %d more labels.", len(names)-maxListed)
	}
	return nil
}

func (r report) printHitting(target []int) error {
	hit, err := r.chain.Hit(target...)
	if err != nil {
		return err
	}
	printFromStart := func(label string, exact func(int) (*big.Rat, error), enclose func(int) (exactmc.Real, error)) {
		if err == nil {
			err = r.printAnswer(label,
				func() (*big.Rat, error) { return exact(r.start) },
				func() (exactmc.Real, error) { return enclose(r.start) })
		}
	}
	printFromStart("probability", hit.Probability, hit.EncloseProbability)
	printFromStart("mean steps", hit.MeanTime, hit.EncloseMeanTime)
	for _, name := range slices.Sorted(maps.Keys(r.model.Rewards)) {
		reward := r.model.Rewards[name]
		printFromStart(fmt.Sprintf("mean reward %.60q", name),
			func(from int) (*big.Rat, error) { return hit.Reward(from, reward) },
			func(from int) (exactmc.Real, error) { return hit.EncloseReward(from, reward) })
	}
	return err
}

// printAnswer prints the result of one of two equivalent calls. An infinite one is an answer too.
func (r report) printAnswer(label string, exact func() (*big.Rat, error), enclose func() (exactmc.Real, error)) error {
	switch result, err := solveScalar(r.model.Kernel.Len(), exact, enclose); {
	case err == nil:
		r.out.printLine("  %s: %v", label, result)
	case errors.Is(err, exactmc.ErrInfinite):
		r.out.printLine("  %s: infinite", label)
	case errors.Is(err, exactmc.ErrUndefined), errors.Is(err, exactmc.ErrUndecided):
		r.out.printLine("  %s: %v", label, err)
	default:
		return err
	}
	return nil
}

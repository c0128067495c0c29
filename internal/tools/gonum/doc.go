// Package gonum puts the whole-run checks of chaintest to a real sampler: sampleuv.MetropolisHastings of gonum v0.18.0.
//
// With BurnIn > 0 that sampler writes the burn-in to tmp[newSamp:], and then reads its state from tmp[newSamp-1].
// So it throws the burnt-in state away, and restarts from whatever the output buffer held.
//
// It also runs samplemv.MetropolisHastingser, which is correct, through chaintest.CheckPosterior.
//
// In the directory of this module, run
//
//	go test -v ./gonum
package gonum

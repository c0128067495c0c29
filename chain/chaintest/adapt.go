package chaintest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/samplercheck"
	"github.com/exactmc/exactmc/internal/samplercheck/enumerate"
)

// ExtendedRand has every method that an enumeration can replay. A *rand.Rand of math/rand/v2 is one, and so is the [Rand] that
// any check passes to a [Sampler]. [Adapt] accepts a step that takes it, or any interface with a subset of its methods.
type ExtendedRand interface {
	Rand
	// Perm returns a uniform permutation of 0..n-1. An enumeration tries all n! of them.
	Perm(n int) []int
	// Shuffle applies a uniform permutation through swap. An enumeration tries all n! of them.
	Shuffle(n int, swap func(i, j int))
	// ExpFloat64 is exponential with mean 1. In an enumeration it is -log of a Float64, which is bisected as usual.
	ExpFloat64() float64
}

// A Key is a comparable text of a state's contents, such as [0 2 1]. [Adapt] creates them.
type Key string

// Adapt converts states of any type, and a step as it is written, to the arguments of [Preserves], [Extract], [Targets] and
// [Follows]. keys[i] represents states[i].
//
// States may contain slices, maps and pointers, and are compared by their contents. Each run starts from a deep copy, so step
// may update its argument in place. R is the type of the step's generator: *rand.Rand, or an interface that it implements.
// An enumeration needs an interface with methods of [ExtendedRand] only, and is ErrInvalid otherwise.
func Adapt[S, R any](states []S, step func(S, R) S) (keys []Key, s Sampler[Key], err error) {
	if step == nil {
		return nil, nil, errs.Invalid("Adapt: step is nil")
	}
	return AdaptStateful(states, func(x S, r R) func() S {
		return func() S {
			x = step(x, r)
			return x
		}
	})
}

// AdaptStateful is [Adapt] for a sampler with hidden state, such as a cache. Like a [Sampler], startRun begins a new run.
func AdaptStateful[S, R any](states []S, startRun func(start S, r R) (step func() S)) (keys []Key, s Sampler[Key], err error) {
	if startRun == nil {
		return nil, nil, errs.Invalid("AdaptStateful: startRun is nil")
	}
	if _, isSupported := any((*rand.Rand)(nil)).(R); !isSupported {
		return nil, nil, errs.Invalid("the sampler's generator has type %v; must be *rand.Rand of math/rand/v2, "+
			"or an interface that it implements", reflect.TypeFor[R]())
	}
	if keys, err = encodeStates(states); err != nil {
		return nil, nil, err
	}
	stateByKey := make(map[Key]S, len(states))
	for i, key := range keys {
		stateByKey[key] = samplercheck.CloneValue(states[i])
	}
	return keys, func(start Key, r Rand) func() Key {
		generator, isSupported := r.(R)
		if !isSupported {
			panic(generatorTypeError{errs.Invalid("the sampler's generator has type %v, which an enumeration cannot replay: "+
				"declare it as chaintest.ExtendedRand, or use Targets or Follows", reflect.TypeFor[R]())})
		}
		x, isListed := stateByKey[start]
		if !isListed {
			panic(fmt.Sprintf("the initial state %.80s is not among the keys of Adapt", start))
		}
		step, buffer := startRun(samplercheck.CloneValue(x), generator), make([]byte, 0, len(start)+8)
		return func() Key { return encodeState(buffer, step()) }
	}, nil
}

// encodeState returns the error's text for a state that has no Key, so that a check reports it as unlisted.
func encodeState[S any](buffer []byte, x S) Key {
	text, err := samplercheck.AppendValue(buffer, x)
	if err != nil {
		return Key("<" + err.Error() + ">")
	}
	return Key(text)
}

func encodeStates[S any](states []S) ([]Key, error) {
	keys := make([]Key, len(states))
	for i, x := range states {
		text, err := samplercheck.AppendValue(nil, x)
		if err != nil {
			return nil, fmt.Errorf("states[%d]: %w", i, err)
		}
		keys[i] = Key(text)
	}
	return keys, nil
}

// A generatorTypeError is the panic of an adapted sampler that cannot take the generator of a check.
type generatorTypeError struct{ error }

// checkEnumerable returns ErrInvalid if s is an adapted sampler that cannot take the generator of an enumeration.
func checkEnumerable[S comparable](states []S, s Sampler[S]) (err error) {
	if _, isAdapted := any(states).([]Key); !isAdapted || len(states) == 0 || s == nil {
		return nil
	}
	defer func() {
		cause, _ := recover().(error) // the enumeration reports any other panic
		if typeError, isTypeError := errors.AsType[generatorTypeError](cause); isTypeError {
			err = typeError.error
		}
	}()
	s(states[0], enumerate.NewEmptyRand())
	return nil
}

// A convertingIndex finds states of any type through a comparable form of them.
type convertingIndex[S any] struct {
	*samplercheck.StateIndex[any]
	convert func(S) any
}

func (c convertingIndex[S]) Find(x S, guess int) int { return c.StateIndex.Find(c.convert(x), guess) }

// indexAnyStates compares states with == if their type allows it, and otherwise by their contents.
func indexAnyStates[S any](config *samplercheck.Config, states []S) (index convertingIndex[S], err error) {
	index.convert = func(x S) any { return x }
	if !reflect.TypeFor[S]().Comparable() {
		if _, err := encodeStates(states); err != nil {
			return index, err
		}
		buffer := make([]byte, 0, 256)
		index.convert = func(x S) any { return encodeState(buffer, x) }
	}
	converted := make([]any, len(states))
	for i, x := range states {
		converted[i] = index.convert(x)
	}
	index.StateIndex, err = samplercheck.NewStateIndex(config.Context, converted)
	return index, err
}

package kernelio_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/kernel/kernelio"
)

func TestRead_DeclaredSizeIsNotAllocated(t *testing.T) {
	for _, c := range []struct {
		format kernelio.Format
		text   string
		kind   error
	}{
		{kernelio.PRISM, "900000000000 1\n0 0 1\n", exactmc.ErrTooLarge},
		{kernelio.PRISM, "1 99999999999999999999999999\n0 0 1\n", exactmc.ErrTooLarge},
		{kernelio.PRISM, "dtmc\n0 4294967296 1\n", exactmc.ErrTooLarge},
		{kernelio.PRISM, "1 1\n0 0 1e999999999\n", exactmc.ErrTooLarge},
		{kernelio.PRISM, "30000000 100000000\n0 0 1\n", exactmc.ErrInvalid},
		{kernelio.PRISM, "dtmc\n0 30000000 1\n", exactmc.ErrInvalid},
		{kernelio.MatrixMarket, coordinate + "30000000 30000000 1\n30000000 1 1\n", exactmc.ErrInvalid},
		{kernelio.MatrixMarket, "%%MatrixMarket matrix array real general\n8000 8000\n1\n", exactmc.ErrInvalid},
		{kernelio.MatrixMarket, "%%MatrixMarket matrix array real general\n100000 100000\n1\n", exactmc.ErrTooLarge},
		{kernelio.DRN, "@type: DTMC\n@reward_models\nr\n@nr_states\n30000000\n@model\nstate 0 [1]\n0 : 1\n", exactmc.ErrInvalid},
		{kernelio.JSON, `{"format": "exactmc kernel", "version": 1, "states": 30000000, "transitions": [[0,0,1]]}`, exactmc.ErrInvalid},
		{kernelio.JSON, `{"format": "exactmc kernel", "version": 1, "states": 9000000000}`, exactmc.ErrTooLarge},
		{kernelio.CSV, strings.Repeat("0,", 50_000), exactmc.ErrTooLarge},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := read(c.format, c.text)
		runtime.ReadMemStats(&after)
		require.ErrorIs(t, err, c.kind, "%.80s", c.text)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(4<<20), "%.80s", c.text)
	}
}

func TestWithContext_CancelsEachStage(t *testing.T) {
	model := testutil.Must(read(kernelio.PRISM, generateTraText(20_000, decimals)))
	for _, format := range []kernelio.Format{kernelio.CSV, kernelio.JSON, kernelio.PRISM} {
		var file bytes.Buffer
		require.NoError(t, kernelio.Write(&file, format, model))
		for _, stage := range []string{"reading", "checking rows", "writing"} {
			ctx, cancel := context.WithCancel(t.Context())
			stop := kernelio.WithContext(exactmc.WithProgress(ctx, func(p exactmc.Progress) {
				if p.Stage == stage && p.Done > 0 {
					cancel()
				}
			}))
			var err error
			if stage == "writing" {
				err = kernelio.Write(io.Discard, format, model, stop)
			} else {
				_, err = read(format, file.String(), stop)
			}
			cancel()
			require.ErrorIs(t, err, context.Canceled, "%v, %s", format, stage)
		}
	}
}

type failingWriter struct{ err error }

func (w failingWriter) Write([]byte) (int, error) { return 0, w.err }

func TestRead_PropagatesIOErrors(t *testing.T) {
	broken := errors.New("the disk is gone")
	for format, texts := range samples {
		for _, end := range []int{0, len(texts[0]) / 2, len(texts[0])} {
			_, err := kernelio.Read(io.MultiReader(strings.NewReader(texts[0][:end]), iotest.ErrReader(broken)), format)
			require.ErrorIs(t, err, broken, "%v", format)
		}
	}
	require.ErrorIs(t, kernelio.Write(failingWriter{broken}, kernelio.DOT, testutil.Must(read(kernelio.CSV, "1"))), broken)
	require.ErrorIs(t, kernelio.Write(failingWriter{}, kernelio.CSV, testutil.Must(read(kernelio.CSV, "1"))), io.ErrShortWrite)
}

func TestRead_InvalidArguments(t *testing.T) {
	second := func(_ any, err error) error { return err }
	k := testutil.Must(read(kernelio.CSV, weatherBare)).Kernel
	write := func(m *kernelio.Model) error { return kernelio.Write(io.Discard, kernelio.JSON, m) }
	var noContext context.Context
	for i, err := range []error{
		second(kernelio.Read(nil, kernelio.CSV)),
		second(read(0, "1")),
		second(read(kernelio.DOT, "1")),
		second(read(kernelio.CSV, "1", nil)),
		second(read(kernelio.CSV, "1", kernelio.AllowMiss(1))),
		second(read(kernelio.CSV, "1", kernelio.AllowMiss(math.NaN()))),
		second(read(kernelio.CSV, "1", kernelio.Strict(), kernelio.Counts())),
		second(read(kernelio.CSV, "1", kernelio.WithContext(noContext))),
		second(kernelio.ReadLabels(strings.NewReader(`0="a"`), nil)),
		second(kernelio.ReadRewards(strings.NewReader("0 1"), new(kernel.Kernel))),
		kernelio.Write(nil, kernelio.CSV, &kernelio.Model{Kernel: k}),
		kernelio.Write(io.Discard, kernelio.DRN, &kernelio.Model{Kernel: k}),
		kernelio.Write(io.Discard, kernelio.CSV, &kernelio.Model{Kernel: k}, kernelio.Transpose()),
		write(nil),
		write(&kernelio.Model{}),
		write(&kernelio.Model{Kernel: k, Names: []string{"a"}}),
		write(&kernelio.Model{Kernel: k, Names: []string{"a", "b", "\xff"}}),
		write(&kernelio.Model{Kernel: k, Labels: map[string][]int{"a": {3}}}),
	} {
		require.ErrorIs(t, err, exactmc.ErrInvalid, "call %d", i)
	}
	require.Equal(t, "read exactly as written", kernelio.Repair{}.String())
}

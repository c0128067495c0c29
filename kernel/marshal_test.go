package kernel_test

import (
	"encoding"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

var (
	_ encoding.TextMarshaler   = (*kernel.Kernel)(nil)
	_ encoding.TextUnmarshaler = (*kernel.Kernel)(nil)
)

func TestMarshal_RoundTrip(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		rows := testutil.Rows(6).Draw(t, "rows")
		names := rapid.SliceOfNDistinct(rapid.String(), len(rows), len(rows), rapid.ID).Draw(t, "names")
		k := testutil.Must(testutil.Must(kernel.New(rows)).WithNames(names))

		var fromText kernel.Kernel
		require.NoError(t, fromText.UnmarshalText(testutil.Must(k.MarshalText())))
		type golden struct{ K, None *kernel.Kernel }
		var fromJSON golden
		require.NoError(t, json.Unmarshal(testutil.Must(json.Marshal(golden{K: k})), &fromJSON))
		require.Nil(t, fromJSON.None)

		for _, back := range []*kernel.Kernel{&fromText, fromJSON.K} {
			require.Equal(t, names, back.Names())
			for i, row := range rows {
				for j, p := range row {
					require.Zero(t, p.Cmp(back.At(i, j)))
				}
			}
		}
	})
}

func TestUnmarshal_RepairsNothing(t *testing.T) {
	k := testutil.Must(kernel.Flip(exactmc.Q("1/3")))
	var none *kernel.Kernel
	_, nilText := none.MarshalText()
	_, zeroJSON := new(kernel.Kernel).MarshalJSON()
	for i, err := range []error{
		nilText,
		zeroJSON,
		none.UnmarshalText([]byte("1 1\n0 0 1\n")),
		k.UnmarshalText([]byte("2 1\n0 1 1\n")),
		k.UnmarshalText([]byte("# exactmc kernel 2\n1 1\n0 0 1\n")),
		k.UnmarshalJSON([]byte("[[0.3333, 0.6666], [0, 1]]")),
	} {
		require.ErrorIs(t, err, exactmc.ErrInvalid, "call %d", i)
	}
	require.NoError(t, k.UnmarshalJSON([]byte("null")))
	require.Equal(t, "1/3", k.At(0, 1).RatString())
}

func ExampleKernel_MarshalText() {
	k, _ := kernel.New(exactmc.Mat("9/10 1/10; 1/3 2/3"))
	k, _ = k.WithNames([]string{"dry", "wet"})
	golden, _ := k.MarshalText()
	fmt.Print(string(golden))

	var back kernel.Kernel
	if err := back.UnmarshalText(golden); err != nil {
		fmt.Println(err)
	}
	fmt.Println("wet to dry:", back.At(1, 0))
	// Output:
	// # Transitions (DTMC)
	// # exactmc kernel 1
	// # state 0 "dry"
	// # state 1 "wet"
	// 2 4
	// 0 0 0.9
	// 0 1 0.1
	// 1 0 1/3
	// 1 1 2/3
	// wet to dry: 1/3
}

package kernelio_test

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel/kernelio"
)

type optionList = []kernelio.Option

var countsOption = optionList{kernelio.Counts()}

func TestRead_DataRowIsNotHeaderOrComment(t *testing.T) {
	for text, expected := range map[string]string{
		"page,next_page,probability\nstart,a,0.9\nstart,end,0.1\na,end,1\nend,end,1\n": "0 9/10 1/10; 0 0 1; 0 0 1",
		"source a 0.5\nsource target 0.5\na target 1\ntarget target 1\n":               "0 1/2 1/2; 0 0 1; 0 0 1",
		"start,end,1\nend,a,1\na,end,1\n":                                              "0 1 0; 0 0 1; 0 1 0",
		"end,start,0\nend,end,1\nstart,end,1\n":                                        "1 0; 1 0",
		"from,to,p\n\"# 1\",b,1\nb,b,1\n":                                              "0 1; 0 1",
		",\"# 1\",b\n\"# 1\",0,1\nb,1,0\n":                                             "0 1; 1 0",
		"from,to,p\n# a,a,0.5\na,b,1\nb,b,1\n":                                         "0 1; 0 1",
	} {
		m, err := read(kernelio.CSV, text)
		require.NoError(t, err, text)
		require.Equal(t, expected, formatKernel(m.Kernel), text)
	}
}

func TestRead_EdgeDirectionFromHeadings(t *testing.T) {
	for _, header := range []string{
		"current,previous", "state,prev_state", "next,current", "to,from", "j,i", "page,previous_page", "nextPage,page",
		"tomorrow,today", "after,before", "target_id,source_id", "t+1,t", "x(t),x(t-1)",
	} {
		m, err := read(kernelio.CSV, header+",count\na,a,1\nb,a,3\na,b,2\nb,b,7\n", countsOption...)
		require.NoError(t, err, header)
		require.Equal(t, "1/4 3/4; 2/9 7/9", formatKernel(m.Kernel), header)
	}
}

// Each table is an error that names an option, and reads as expected with that option.
func TestRead_AmbiguousTableNamesOption(t *testing.T) {
	const forward, transposedRows = "1/4 3/4; 2/9 7/9", "a,1,2\nb,3,7\n"
	transpose, absorbing := kernelio.Transpose(), kernelio.AddAbsorbingStates()
	for _, c := range []struct {
		text, optionName string
		base             optionList
		option           kernelio.Option
		expected         string
	}{
		{"to,a,b\n" + transposedRows, "Transpose", countsOption, transpose, forward},
		{"To / From,a,b\n" + transposedRows, "Transpose", countsOption, transpose, forward},
		{"current/previous,a,b\n" + transposedRows, "Transpose", countsOption, transpose, forward},
		{",From,\n,a,b\n" + transposedRows, "Transpose", countsOption, transpose, forward},
		{",,a,b\nTo,a,1,2\n,b,3,7\n", "Transpose", countsOption, transpose, forward},
		{"from a b\nto\na 1 2\nb 3 7\n", "Transpose", countsOption, transpose, forward},
		{"to,a,b\na,1,3\nb,2,7\n", "SourceRows", countsOption, kernelio.SourceRows(), forward},
		{",From,,\nTo,a,b,c\na,0,1,0\nb,0,0,1\nc,1,0,0\n", "Transpose", nil, transpose, "0 0 1; 1 0 0; 0 1 0"},
		{"t1,t0,count\na,a,1\nb,a,3\na,b,2\nb,b,7\n", "EdgeColumns", countsOption, kernelio.EdgeColumns("t0", "t1", "count"), forward},
		{"\ta\tb\na\t1.500\t4500\nb\t2\t7\n", "DecimalMark", countsOption, kernelio.DecimalMark(','), forward},
		{"1.000 3\n2 7\n", "DecimalMark", countsOption, kernelio.DecimalMark('.'), forward},
		{"1,000,000;3,000,000\n2;7\n", "DecimalMark", countsOption, kernelio.DecimalMark('.'), forward},
		{"from,to,n\nRain,Rain,1\nRain,rain,3\nrain,Rain,2\nrain,rain,7\n", "ExactNames", countsOption, kernelio.ExactNames(), forward},
		{"x,y,z\n1,1,20\n1,2,5\n2,1,7\n", "Layout", countsOption, kernelio.Layout(kernelio.EdgeList), "4/5 1/5; 1 0"},
		{"1,1,2\n1,2,1\n2,1,1\n", "Layout", countsOption, kernelio.Layout(kernelio.BareMatrix), "1/4 1/4 1/2; 1/4 1/2 1/4; 1/2 1/4 1/4"},
		{",1\n,1\n", "Layout", countsOption, kernelio.Layout(kernelio.BareMatrix), "0 1; 0 1"},
		{"to,new,next\nnew,1,2\nnext,3,7\n", "Transpose", countsOption, transpose, forward},
		{"1.500;4,500\n2.000;7.000\n", "DecimalMark", countsOption, kernelio.DecimalMark('.'), "1/3001 3000/3001; 2/9 7/9"},
		{"5,1,3\n7,2,7\n", "Layout", countsOption, kernelio.Layout(kernelio.MatrixWithRowNames), forward},
		{"10,20\n1,3\n2,7\n", "Layout", countsOption, kernelio.Layout(kernelio.MatrixWithHeader), forward},
		{",5,7\n5,,2\n7,2,\n", "Layout", countsOption, kernelio.Layout(kernelio.MatrixWithBothNames), "0 1; 1 0"},
		{",a,b\na,0.5,0.5\n", "AddAbsorbingStates", nil, absorbing, "1/2 1/2; 0 1"},
		{"from,b,c\na,1,0\nb,0.5,0.5\n", "AddAbsorbingStates", nil, absorbing, "0 1 0; 0 1/2 1/2; 0 0 1"},
		{"0.5,0.5\n0,0\n", "AddAbsorbingStates", nil, absorbing, "1/2 1/2; 0 1"},
		{"from,to,n\na,a,1\na,b,3\n", "AddAbsorbingStates", countsOption, absorbing, "1/4 3/4; 0 1"},
	} {
		_, err := read(kernelio.CSV, c.text, c.base...)
		require.ErrorIs(t, err, exactmc.ErrInvalid, c.text)
		require.ErrorContains(t, err, c.optionName, c.text)
		m, err := read(kernelio.CSV, c.text, append(optionList{c.option}, c.base...)...)
		require.NoError(t, err, c.text)
		require.Equal(t, c.expected, formatKernel(m.Kernel), c.text)
	}
}

func TestRead_UnambiguousTableNeedsNoOption(t *testing.T) {
	for _, c := range []struct {
		text, expected string
		options        optionList
	}{
		{"to,a,b\na,0.9,0.1\nb,0.5,0.5\n", "9/10 1/10; 1/2 1/2", nil},
		{"to,a,b\na,0.9,0.1\nb,0.1,0.9\n", "9/10 1/10; 1/10 9/10", nil},
		{"1.500\t0.500\n2\t2\n", "3/4 1/4; 1/2 1/2", countsOption},
		{"1.500\t4.500\n2.000\t2.000\n", "1/4 3/4; 1/2 1/2", countsOption},
		{"from,to,n\nAa,aa,1\nAa,Aa,3\naa,aa,2\n", "3/4 1/4; 0 1", countsOption},
		{"new,10\n1,3\n2,2\n", "1/4 3/4; 1/2 1/2", countsOption},
		{"i,j,n\n1,1,20\n1,2,5\n2,1,7\n", "4/5 1/5; 1 0", countsOption},
	} {
		m, err := read(kernelio.CSV, c.text, c.options...)
		require.NoError(t, err, c.text)
		require.Equal(t, c.expected, formatKernel(m.Kernel), c.text)
	}
}

func TestRead_RejectsMarginsAndLostStates(t *testing.T) {
	const edges = "from,to,count\na,a,1\na,b,3\nb,a,2\nb,b,7\n"
	for text, cause := range map[string]string{
		edges + "a,All,4\nb,All,9\nAll,a,3\nAll,b,10\nAll,All,13\n":             `"All" adds up`,
		edges + "a,Summe,4\nb,Summe,9\nSumme,a,3\nSumme,b,10\nSumme,Summe,13\n": `"Summe" adds up`,
		edges + "Total,a,3\nTotal,b,10\n":                                       `"Total" adds up`,
		",All,a,b\nAll,13,3,10\na,4,1,3\nb,9,2,7\n":                             `"All" adds up`,
		edges + "a.,b,3\n":                         "may be one state",
		edges + "ａ,b,3\n":                          "may be one state",
		edges + "# 1,a,3\n":                        "may start a comment or name a state",
		"start,b,l0\na,b,3\nb,a,2\n":               "a header or an edge",
		",rain,sun\nrain,1,2\nsun,3,4\nRain,1,0\n": "may be one state",
	} {
		_, err := read(kernelio.CSV, text, countsOption...)
		require.ErrorIs(t, err, exactmc.ErrInvalid, text)
		require.ErrorContains(t, err, cause, text)
	}
}

func TestRead_RepairNeverMakesStateAbsorbing(t *testing.T) {
	for text, options := range map[string]optionList{
		"0.999,0.000,0.000\n0,0,1\n1,0,0\n": nil,
		"0.9999999999999,0\n1,0\n":          nil,
		"0.9,0\n1,0\n":                      {kernelio.AllowMiss(0.2)},
		"0.999,1,1\n0,0,0\n0,0,0\n":         {kernelio.Transpose()},
	} {
		_, err := read(kernelio.CSV, text, options...)
		require.ErrorContains(t, err, "would make the state absorbing", text)
	}
	require.Equal(t, "1 0; 1 0", formatKernel(testutil.Must(read(kernelio.CSV, "0.9999999999999999,0\n1,0\n")).Kernel))
}

func TestRead_InvalidTableOptions(t *testing.T) {
	for k, options := range []optionList{
		{kernelio.Layout(0)},
		{kernelio.Layout(kernelio.MatrixWithBothNames)},
		{kernelio.DecimalMark(' ')},
		{kernelio.DecimalMark(',')},
		{kernelio.EdgeColumns("a", "a", "p")},
		{kernelio.EdgeColumns("a", "b", "p")},
		{kernelio.EdgeColumns("a", "b", "p"), kernelio.Layout(kernelio.BareMatrix)},
		{kernelio.SourceRows(), kernelio.Transpose()},
	} {
		_, err := read(kernelio.CSV, weatherBare, options...)
		require.ErrorIs(t, err, exactmc.ErrInvalid, "case %d", k)
	}
	m := testutil.Must(read(kernelio.CSV, weatherBare))
	require.ErrorIs(t, kernelio.Write(io.Discard, kernelio.CSV, m, kernelio.ExactNames()), exactmc.ErrInvalid)
}

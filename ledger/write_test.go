package ledger_test

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"flag"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/ledger"
	"github.com/exactmc/exactmc/posterior"
)

var update = flag.Bool("update", false, "rewrite docs/ledger.svg and the renderings in testdata, except version 1 of the JSON")

func renderLedger(c ledger.Computation, format ledger.Format) string {
	var text strings.Builder
	if err := must(ledger.New(c)).Write(&text, format); err != nil {
		panic(err)
	}
	return text.String()
}

func requireFile(t *testing.T, path, actual string) {
	t.Helper()
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(actual), 0o644))
	}
	require.Equal(t, strings.ReplaceAll(string(must(os.ReadFile(path))), "\r\n", "\n"), actual, "go test ./ledger -update rewrites %s", path)
}

func TestWrite_DocumentationChart(t *testing.T) {
	requireFile(t, "../docs/ledger.svg", renderLedger(sourceStrength(), ledger.SVG))
}

// newEdgeCaseComputation has an unquantified term, bounded terms, a zero term, a term of 1e-40, and two closed classes.
func newEdgeCaseComputation() ledger.Computation {
	c := newFlipComputation("1/4", 8)
	c.Title, c.Labels = "Coin & <flips> at 50%", map[ledger.Stage]string{ledger.Solver: "mesh_2 | h = $1/8$"}
	c.Kernel, c.Points = must(kernel.New(exactmc.Mat("3/4 1/4 0; 1/4 3/4 0; 0 0 1"))), vec("-1 1 0")
	c.Run.Start, c.Observed = kernel.Point(3, 1), q("-1/4")
	c.Target, c.Model, c.Solver, c.Discretized = nil, bounds("0.1", "0.3"), value("1e-40"), ledger.Weights(vec("1 1 0"))
	return c
}

func TestWrite_GoldenFiles(t *testing.T) {
	for name, format := range map[string]ledger.Format{"txt": ledger.Text, "md": ledger.Markdown, "tex": ledger.LaTeX, "svg": ledger.SVG} {
		requireFile(t, "testdata/awkward."+name, renderLedger(newEdgeCaseComputation(), format))
	}
}

// Readers may rely on this file's keys and their meaning. A change to them needs a new version.
func TestWrite_JSONVersion1(t *testing.T) {
	expected := string(must(os.ReadFile("testdata/version1.json")))
	require.JSONEq(t, expected, renderLedger(newEdgeCaseComputation(), ledger.JSON))
	require.JSONEq(t, expected, string(must(json.Marshal(must(ledger.New(newEdgeCaseComputation()))))))
}

// parseSVG returns the names of the elements and the texts of a chart, which must be well formed and finite.
func parseSVG(t *testing.T, svg string) (elements, texts []string) {
	t.Helper()
	require.NotRegexp(t, `NaN|Inf|%!`, svg)
	for decoder := xml.NewDecoder(strings.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return elements, texts
		}
		require.NoError(t, err)
		switch token := token.(type) {
		case xml.StartElement:
			elements = append(elements, token.Name.Local)
		case xml.CharData:
			texts = append(texts, string(token))
		}
	}
}

func TestWrite_EscapesLabels(t *testing.T) {
	labelled := func(label string) ledger.Computation {
		return ledger.Computation{Title: label, Target: value("0"), Model: value("1"), Labels: map[ledger.Stage]string{ledger.Model: label}}
	}
	expectedElements, _ := parseSVG(t, renderLedger(labelled("plain"), ledger.SVG))
	for _, c := range []struct{ label, text, markdown, latex string }{
		{`</text><b x="&">`, "", `\</text\>\<b x="\&"\>`, `\textless{}/text\textgreater{}\textless{}b x=\texttt{"}\&\texttt{"}\textgreater{}`},
		{`a|b *c* [d](e) _f_`, "", `a\|b \*c\* \[d\](e) \_f\_`, `a\textbar{}b *c* [d](e) \_f\_`},
		{`\input{x} %s $#~^`, "", `\\input{x} %s \$\#\~^`, `\textbackslash{}input\{x\} \%s \$\#\textasciitilde{}\textasciicircum{}`},
		{"`a` :b: www.c x--y", "", "\\`a\\` \\:b: www\\.c x--y", `\textasciigrave{}a\textasciigrave{} :b: www.c x-{}-{}y`},
		{"2024-01-02", "", "2024-01-02", "2024-01-02"},
		{"-p'' ,,", "", "-p'' ,,", `-p\textquotesingle{}\textquotesingle{} ,{},{}`},
		{"a@b.co", "", "a@<!-- -->b.co", "a@b.co"},
		{"a\r\n\tb\x00\x1bc\u202ed\uffffe", "a b c d e", "a b c d e", "a b c d e"},
	} {
		in, text := labelled(c.label), c.text
		if text == "" {
			text = c.label
		}
		for format, expected := range map[ledger.Format]string{ledger.Text: text, ledger.Markdown: c.markdown, ledger.LaTeX: c.latex} {
			require.Equal(t, 2, strings.Count(renderLedger(in, format), expected), renderLedger(in, format))
		}
		elements, texts := parseSVG(t, renderLedger(in, ledger.SVG))
		require.Equal(t, expectedElements, elements)
		require.Contains(t, texts, text)

		var read struct{ Title string }
		require.NoError(t, json.Unmarshal([]byte(renderLedger(in, ledger.JSON)), &read))
		require.Equal(t, c.label, read.Title)
	}
	require.Contains(t, renderLedger(labelled("模型"), ledger.Text), "\nmodel   模型         1")
	_, texts := parseSVG(t, renderLedger(labelled("\xff"+strings.Repeat("é", 500)), ledger.SVG))
	require.Contains(t, texts, "\ufffd"+strings.Repeat("é", 34)+"…")
	_, texts = parseSVG(t, renderLedger(labelled(strings.Repeat("W", 30)), ledger.SVG))
	require.Contains(t, texts, strings.Repeat("W", 20)+"…")
}

// newUnprovedZero is sqrt(5 + sqrt(24)) - sqrt(2) - sqrt(3).
func newUnprovedZero() exactmc.Real {
	root := func(x exactmc.Real) exactmc.Real { return must(x.Sqrt()) }
	return root(number("5").Add(root(number("24")))).Sub(root(number("2"))).Sub(root(number("3")))
}

func TestWrite_RoundsBoundsOutward(t *testing.T) {
	two := number("2").Add(newUnprovedZero())
	for expected, b := range map[string]posterior.Law{
		"1.99999 to 2.00001":     ledger.Bounds(two, two),
		"0.333333 to 0.333334":   bounds("1/3", "1/3"),
		"-0.666667 to -0.666666": bounds("-2/3", "-2/3"),
		"0.999999 to 1.00001":    bounds("0.9999999", "1.0000001"),
		"-1.00001 to -0.999999":  bounds("-1.0000001", "-0.9999999"),
		"9.99999 to 10":          bounds("9.999991", "9.999991"),
		"0 to 0.25":              bounds("0", "1/4"),
		"9.44052e-217147240959 to 9.44053e-217147240959": ledger.Bounds(posterior.Phi(number("-1e6")), posterior.Phi(number("-1e6"))),
	} {
		require.Contains(t, renderLedger(ledger.Computation{Target: b, Model: value("0")}, ledger.Text), "given bounds  "+expected+"\n")
	}
	// The term is -1/3, and its bound and the budget are 1/3.
	c := ledger.Computation{Table: vec("1 -1"), Target: ledger.Weights(vec("2 1")), Model: ledger.Weights(vec("1 1"))}
	text := renderLedger(c, ledger.Text)
	require.Regexp(t, `-0.333333 +0.333334\n`, text)
	require.Regexp(t, `budget +0.333334 +1/3\n`, text)
}

func TestWrite_BoundedDominantTerm(t *testing.T) {
	text := renderLedger(ledger.Computation{Target: bounds("-1", "1"), Model: value("0"), Solver: value("1/2")}, ledger.Text)
	require.Contains(t, text, "The model term is only bounded, and could be the largest.")
}

func TestWrite_TiedTerms(t *testing.T) {
	tied := ledger.Computation{Target: value("0"), Model: value("1"), Solver: value("0")}
	text := renderLedger(tied, ledger.Text)
	require.Contains(t, text, "The model and solver terms are the largest, and are equal in size.")
	require.NotContains(t, text, "dominates")
	chart := renderLedger(tied, ledger.SVG)
	require.Regexp(t, `"bold"[^>]*>model<`, chart)
	require.Regexp(t, `"bold"[^>]*>solver<`, chart)

	tied.Solver = ledger.Value(newUnprovedZero())
	require.Contains(t, renderLedger(tied, ledger.Text), "are too close to order.")
}

func TestWrite_UnprovedZero(t *testing.T) {
	c := ledger.Computation{Target: value("2"), Model: ledger.Value(number("2").Add(newUnprovedZero())), Solver: value("1")}
	require.Regexp(t, `\nmodel .* undecided\n`, renderLedger(c, ledger.Text))
	chart := renderLedger(c, ledger.SVG)
	require.NotContains(t, chart, "exactly 0")
	require.Equal(t, 1, strings.Count(chart, "url(#ledger-unknown)"), "only the model term's magnitude is hatched")
}

func TestWrite_ExtremeValues(t *testing.T) {
	tiny := ledger.Value(posterior.Phi(number("-1e6")))
	unbounded := ledger.Value(number("1e30").Exp())
	for expected, c := range map[string]ledger.Computation{
		"total error  0":   {Target: value("1"), Model: value("1")},
		"unquantified":     {Solver: value("1")},
		"e-217147240959":   {Target: value("0"), Model: tiny, Solver: value("1e400")},
		"-1e-999":          {Target: value("0"), Model: value("-1e-999")},
		"past a limit":     {Target: value("0"), Model: unbounded},
		"has period 2":     newFlipComputation("1", 7),
		"2 closed classes": newFlipComputation("0", 7),
	} {
		require.Contains(t, renderLedger(c, ledger.Text), expected)
		require.True(t, json.Valid([]byte(renderLedger(c, ledger.JSON))))
		parseSVG(t, renderLedger(c, ledger.SVG))
	}
}

func BenchmarkWrite_InverseProblem(b *testing.B) {
	for b.Loop() {
		renderLedger(sourceStrength(), ledger.Text)
	}
}

package modelfile

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/linalg/graph"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
)

const dotStyle = `digraph kernel {
  graph [rankdir=LR, fontname=Helvetica, fontsize=11];
  node [fontname=Helvetica, fontsize=12, shape=ellipse, width=0.5, style=filled, fillcolor=white];
  edge [fontname=Helvetica, fontsize=10, arrowsize=0.7];
`

// WriteDOT draws each closed class in a box, and each transient class of more than one state in a dashed one.
func WriteDOT(w *Writer, m *sparse.CSR, labels map[string][]int) {
	w.Format("// %s %d\n%s", Signature, Version, dotStyle)
	labelsByState := map[int][]string{}
	for _, label := range slices.Sorted(maps.Keys(labels)) {
		for _, i := range labels[label] {
			labelsByState[i] = append(labelsByState[i], label)
		}
	}
	classes := m.Graph().Components(nil)
	for k := classes.Len() - 1; k >= 0 && w.err == nil; k-- { // so that edges between classes run forward
		style, indent := selectClassStyle(m.Graph(), classes, k), "  "
		if style != "" {
			w.Text("  subgraph cluster_").Int(classes.Len() - 1 - k).Text(" {\n    graph [" + style + "];\n")
			indent = "    "
		}
		for _, i := range classes.Members(k) {
			w.Text(indent).Int(int(i)).Text(" [label=" + formatNodeLabel(m, int(i), labelsByState[int(i)]) + "];\n")
		}
		if style != "" {
			w.Text("  }\n")
		}
	}
	for from, e := range w.Edges(m) {
		w.Text("  ").Int(from).Text(" -> ").Int(m.Target(e)).Text(` [label="` + formatEdgeLabel(m, from, e) + "\"];\n")
	}
	w.Text("}\n")
}

func selectClassStyle(g graph.Graph, classes *graph.Components, k int) string {
	single := len(classes.Members(k)) == 1
	if !classes.IsClosed(g, k) {
		if single {
			return ""
		}
		return `label="transient", style="rounded,dashed", color=gray50`
	}
	label := "closed"
	if single {
		label = "absorbing"
	} else if period, _ := classes.Period(g, k); period > 1 {
		label += ", period " + strconv.Itoa(period)
	}
	return `label="` + label + `", style="rounded,filled", color="#5b84b1", fillcolor="#e6eef8"`
}

// Graphviz reads backslash escapes and HTML entities even inside quotes.
var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)

func escapeDOT(s string) string {
	var b strings.Builder
	for _, r := range s {
		if r == '\n' || strconv.IsGraphic(r) {
			b.WriteRune(r)
		} else { // control characters would make the SVG ill formed
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return dotEscapes.Replace(b.String())
}

func formatNodeLabel(m *sparse.CSR, i int, labels []string) string {
	text := strconv.Itoa(i)
	if m.Names() != nil {
		text = m.Names()[i]
	}
	if labels != nil {
		text += "\n{" + strings.Join(slices.Compact(labels), ", ") + "}"
	}
	return `"` + escapeDOT(text) + `"`
}

// formatEdgeLabel returns the exact probability if it has at most 9 characters, and otherwise three digits marked as rounded.
func formatEdgeLabel(m *sparse.CSR, from, e int) string {
	p := m.Prob(from, e)
	if p.Denom().BitLen() <= 20 {
		text := p.RatString()
		if places, exact := p.FloatPrec(); exact && places+2 < len(text) {
			text = p.FloatString(places)
		}
		if len(text) <= 9 {
			return text
		}
	}
	if f, _ := p.Float64(); f > 1e-300 {
		return fmt.Sprintf("≈%.3g", f)
	}
	return rational.FormatShort(p)
}

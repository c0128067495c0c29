package kernelio

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/exactmc/exactmc/internal/errs"
)

// A Format is a file format.
type Format int

// The formats, each with the extensions that select it.
const (
	CSV          Format = iota + 1 // .csv: a table; in reading, commas, semicolons, tabs or spaces may be the delimiter
	TSV                            // .tsv, .tab, .txt, .dat: read as CSV is, and written with tabs
	JSON                           // .json: an array of rows, nested objects, or the library's own sparse form
	PRISM                          // .tra: PRISM's transition file; in reading, Storm's and MRMC's too
	DRN                            // .drn: Storm's own format, for reading only
	MatrixMarket                   // .mtx: for reading only
	DOT                            // .dot, .gv: a Graphviz diagram, for writing only
)

// String returns the format's name.
func (f Format) String() string {
	if f < CSV || f > DOT {
		return fmt.Sprintf("Format(%d)", int(f))
	}
	return [...]string{"CSV", "TSV", "JSON", "PRISM", "DRN", "Matrix Market", "DOT"}[f-CSV]
}

var formatByExtension = map[string]Format{
	".csv": CSV, ".tsv": TSV, ".tab": TSV, ".txt": TSV, ".dat": TSV,
	".json": JSON, ".tra": PRISM, ".drn": DRN, ".mtx": MatrixMarket, ".dot": DOT, ".gv": DOT,
}

func selectFormat(path string) (Format, error) {
	extension := strings.ToLower(filepath.Ext(path))
	if format, known := formatByExtension[extension]; known {
		return format, nil
	}
	if extension == ".xlsx" || extension == ".xls" || extension == ".ods" {
		return 0, errs.Invalid("a workbook is not text: save the sheet as CSV")
	}
	return 0, errs.Invalid("the extension %q names no format: use .csv, .tsv, .txt, .json, .tra, .drn, .mtx or .dot", filepath.Ext(path))
}

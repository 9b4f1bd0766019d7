package format

import (
	"cmp"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"
	"unicode"
	"unsafe"

	"github.com/rivo/uniseg"
)

// Where a cell is cut short. The last column pushes no other aside, so it may be wider.
const maxCellWidth, maxLastCellWidth = 60, 200

// WriteTable prints a slice as an aligned table, with a struct's fields as columns.
func WriteTable(w io.Writer, rows reflect.Value) error {
	record := rows.Type().Elem()
	indirect := record.Kind() == reflect.Pointer && record.Elem().Kind() == reflect.Struct
	if indirect {
		record = record.Elem()
	}
	columns := columnsOf(record, "", 0)
	table := make([][]string, rows.Len()+2)
	for n, c := range columns {
		limit := maxCellWidth
		if n == len(columns)-1 {
			limit = maxLastCellWidth
		}
		cells := []string{cmp.Or(c.name, "value"), ""}
		for i := range rows.Len() {
			row, cell := rows.Index(i), "<nil>"
			if !indirect {
				row = row.Addr()
			}
			if !row.IsNil() {
				cell = cellOf(reflect.NewAt(c.typ, unsafe.Add(row.UnsafePointer(), c.offset)).Elem(), limit)
			}
			cells = append(cells, cell)
		}
		width := 0
		for _, cell := range cells {
			width = max(width, uniseg.StringWidth(cell))
		}
		cells[1] = strings.Repeat("-", width)
		for i, cell := range cells {
			padding := strings.Repeat(" ", width-uniseg.StringWidth(cell))
			if kind := c.typ.Kind(); kind >= reflect.Int && kind <= reflect.Float64 {
				table[i] = append(table[i], padding+cell)
			} else {
				table[i] = append(table[i], cell+padding)
			}
		}
	}
	var text strings.Builder
	for _, row := range table {
		text.WriteString(strings.TrimRight(strings.Join(row, "  "), " ") + "\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}

type column struct {
	name   string
	typ    reflect.Type
	offset uintptr
}

// columnsOf goes into nested structs, except those that print themselves.
// A record that prints itself is still split if its fields are exported.
func columnsOf(t reflect.Type, name string, offset uintptr) (columns []column) {
	if t.Kind() != reflect.Struct || t.NumField() == 0 || printsItself(t) && (name != "" || !t.Field(0).IsExported()) {
		return []column{{name, t, offset}}
	}
	for field := range t.Fields() {
		columns = append(columns, columnsOf(field.Type, strings.TrimPrefix(name+"."+field.Name, "."), offset+field.Offset)...)
	}
	return columns
}

func printsItself(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[fmt.Stringer]())
}

// cellOf escapes control characters, so that data can neither break the table nor drive the terminal.
func cellOf(v reflect.Value, limit int) string {
	if printsItself(v.Type()) {
		v = v.Addr()
	} else if v.Kind() == reflect.Pointer && !v.IsNil() && !v.Type().Implements(reflect.TypeFor[fmt.Stringer]()) {
		v = v.Elem()
	}
	var cell strings.Builder
	for i, r := range []rune(fmt.Sprint(v.Interface())) {
		switch {
		case i == limit:
			return cell.String() + "…"
		case unicode.IsControl(r):
			cell.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		default:
			cell.WriteRune(r)
		}
	}
	return cell.String()
}

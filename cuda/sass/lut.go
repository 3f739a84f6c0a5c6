package sass

import (
	"slices"
	"strconv"
	"strings"
	"sync"
)

// The tables of the three sources themselves. That of an expression is the expression of these.
var sourceTables = [3]uint8{0xf0, 0xcc, 0xaa}

// A formula is the last step of a shortest expression for a table.
type formula struct {
	operator    byte // '&', '|', '^', '~', or 0 for a source
	left, right uint8
	cost        int
}

// formulas finds a shortest expression for each of the 256 tables, by improving on what it has
// until nothing improves. A source costs most, so that each is named as seldom as can be.
var formulas = sync.OnceValue(func() *[256]formula {
	var best [256]formula
	for i, table := range sourceTables {
		best[table] = formula{left: uint8(i), cost: 8}
	}
	for improved := true; improved; {
		improved = false
		offer := func(table uint8, f formula) {
			if best[table].cost == 0 || f.cost < best[table].cost {
				best[table], improved = f, true
			}
		}
		for i := 255; i >= 0; i-- {
			x := uint8(i)
			if best[x].cost == 0 {
				continue
			}
			offer(^x, formula{'~', x, 0, best[x].cost + 2})
			for j := 255; j >= 0; j-- {
				if y := uint8(j); best[y].cost != 0 {
					cost := best[x].cost + best[y].cost
					offer(x&y, formula{'&', x, y, cost})
					offer(x|y, formula{'|', x, y, cost})
					offer(x^y, formula{'^', x, y, cost + 1})
				}
			}
		}
	}
	return &best
})

// spell writes a table's expression, in parentheses if it is an operand of another operator.
func spell(table uint8, names [3]string, not string, within byte) string {
	switch f := formulas()[table]; f.operator {
	case 0:
		return names[f.left]
	case '~':
		return not + spell(f.left, names, not, '~')
	default:
		terms := slices.Concat(termsOf(f.left, f.operator), termsOf(f.right, f.operator))
		slices.SortStableFunc(terms, func(a, b uint8) int { return firstSource(a) - firstSource(b) })
		spelt := make([]string, len(terms))
		for i, term := range terms {
			spelt[i] = spell(term, names, not, f.operator)
		}
		text := strings.Join(spelt, " "+string(f.operator)+" ")
		if within != 0 {
			return "(" + text + ")"
		}
		return text
	}
}

// termsOf takes apart a chain of one operator.
func termsOf(table uint8, operator byte) []uint8 {
	if f := formulas()[table]; f.operator == operator {
		return append(termsOf(f.left, operator), termsOf(f.right, operator)...)
	}
	return []uint8{table}
}

// firstSource returns the first of the sources that a table depends on.
func firstSource(table uint8) (first int) {
	for first < 2 && table&sourceTables[first]>>(4>>first) == table&^sourceTables[first] {
		first++
	}
	return first
}

// expression returns a short expression for a table over three operands. Those that are constant,
// negated or repeated are folded into the table first.
func expression(table uint8, operands []string, predicates bool) string {
	var names [3]string
	var inputs [3]uint8
	for i, operand := range operands {
		name := strings.TrimSuffix(strings.TrimLeft(operand, "!~"), ".reuse")
		names[i], inputs[i] = name, sourceTables[i]
		for j := i - 1; j >= 0; j-- {
			if names[j] == name {
				inputs[i] = sourceTables[j]
			}
		}
		switch name {
		case "RZ", "URZ", "0x0":
			inputs[i] = 0
		case "PT", "UPT", "0xffffffff":
			inputs[i] = 0xff
		}
		if operand[0] == '!' || operand[0] == '~' {
			inputs[i] = ^inputs[i]
		}
	}
	var folded uint8
	for row := range 8 {
		folded |= table >> (inputs[0]>>row&1<<2 | inputs[1]>>row&1<<1 | inputs[2]>>row&1) & 1 << row
	}
	not, zero, one := "~", "0", "0xffffffff"
	if predicates {
		not, zero, one = "!", "false", "true"
	}
	switch folded {
	case 0:
		return zero
	case 0xff:
		return one
	}
	return spell(folded, names, not, 0)
}

// Logic returns what a LOP3 or a PLOP3 computes, such as "R2 | (R3 & ~R4)", and "" for any other
// instruction. A PLOP3 that keeps both of its results has two expressions, with "; " between them.
func (in *Instruction) Logic() string {
	operands, operation := in.Operands, strings.TrimPrefix(in.Operation(), "U")
	if operation != "LOP3" && operation != "PLOP3" || len(operands) < 5 {
		return ""
	}
	if last := len(operands) - 1; operation == "LOP3" && isPredicate(operands[last]) {
		operands = operands[:last]
	}
	tables := 1
	if operation == "PLOP3" && len(operands) > 6 {
		tables = 2
	}
	at := len(operands) - tables
	var results []string
	for i, text := range operands[at:] {
		table, err := strconv.ParseUint(text, 0, 8)
		if err == nil && (i == 0 || !strings.HasSuffix(operands[1], "PT")) {
			results = append(results, expression(uint8(table), operands[at-3:at], operation == "PLOP3"))
		}
	}
	return strings.Join(results, "; ")
}

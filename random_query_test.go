package streamsql

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// queryMaker writes random queries that PostgreSQL reads too. Each has three integer
// columns a, b and c, and one right answer.
type queryMaker struct {
	*rand.Rand
	// relations has the names that FROM can have, and outer the columns of enclosing queries.
	relations, outer []string
	// names counts those that have been given out.
	names *int
}

func choose[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (m queryMaker) pick(choices ...string) string { return choose(m.Rand, choices...) }

func (m queryMaker) name() string {
	*m.names++
	return fmt.Sprint("q", *m.names)
}

// within returns the maker of a subquery that can read some columns.
func (m queryMaker) within(columns []string) queryMaker {
	m.outer = slices.Concat(m.outer, columns)
	return m
}

// item returns an item of FROM with its columns.
func (m queryMaker) item(depth int) (string, []string) {
	text, name := m.pick(m.relations...), m.name()
	if depth > 0 && m.IntN(4) > 0 {
		text = "(" + m.query(depth-1) + ")"
	}
	return text + " " + name, []string{name + ".a", name + ".b", name + ".c"}
}

func (m queryMaker) value(columns []string) string {
	if len(m.outer) > 0 && m.IntN(8) == 0 {
		return m.pick(m.outer...)
	}
	switch x := m.pick(columns...); m.IntN(12) {
	case 0:
		return fmt.Sprintf("(%s + %s)", x, m.pick(columns...))
	case 1:
		return fmt.Sprintf("coalesce(%s, %d)", x, m.IntN(3))
	case 2:
		return fmt.Sprintf("CASE WHEN %s THEN %s END", m.comparison(columns, columns), x)
	default:
		return x
	}
}

func (m queryMaker) comparison(left, right []string) string {
	return fmt.Sprintf("%s %s %s", m.pick(left...), m.pick("=", "=", "=", "<", ">=", "<>", "IS NOT DISTINCT FROM"), m.pick(right...))
}

func (m queryMaker) condition(columns []string) string {
	switch m.IntN(9) {
	case 0:
		return m.value(columns) + m.pick(" IS NULL", " IS NOT NULL")
	case 1:
		return fmt.Sprintf("(%s %s %s)", m.condition(columns), m.pick("AND", "OR"), m.condition(columns))
	case 2, 3:
		return m.comparison(columns, columns)
	}
	if len(m.outer) > 0 {
		return m.comparison(columns, m.outer)
	}
	return fmt.Sprintf("%s %s %d", m.value(columns), m.pick("<", ">=", "<>"), 1+m.IntN(3))
}

func (m queryMaker) where(columns []string) string {
	if m.IntN(3) > 0 && (len(m.outer) == 0 || m.IntN(2) == 0) {
		return ""
	}
	return " WHERE " + m.condition(columns)
}

func (m queryMaker) outputs(columns []string) string {
	return selectList(m.value(columns), m.value(columns), m.value(columns))
}

func selectList(a, b, c string) string {
	return fmt.Sprintf("SELECT %s AS a, %s AS b, %s AS c", a, b, c)
}

// order returns keys under which only equal rows tie.
func (m queryMaker) order(columns []string) string {
	var keys []string
	for _, i := range m.Perm(len(columns)) {
		keys = append(keys, columns[i]+m.pick("", "", " DESC", " NULLS FIRST"))
	}
	return strings.Join(keys, ", ")
}

func (m queryMaker) aggregate(columns []string) string {
	call := m.pick("count(*)", "count(%s)", "sum(%s)", "min(%s)", "max(%s)", "count(DISTINCT %s)", "bit_or(%s)",
		"percentile_disc(0.5) WITHIN GROUP (ORDER BY %s)")
	if call = strings.Replace(call, "%s", m.pick(columns...), 1); m.IntN(5) == 0 {
		call += " FILTER (WHERE " + m.comparison(columns, columns) + ")"
	}
	return call + "::int"
}

func (m queryMaker) query(depth int) string {
	return choose(m.Rand, m.plain, m.join, m.join, m.group, m.group, m.setOperation, m.top, m.over,
		m.withSubquery, m.withSubquery, m.lateral, m.shared)(depth)
}

func (m queryMaker) plain(depth int) string {
	item, columns := m.item(depth)
	return strings.Replace(m.outputs(columns), "SELECT", m.pick("SELECT", "SELECT DISTINCT"), 1) + " FROM " + item + m.where(columns)
}

func (m queryMaker) join(depth int) string {
	from, columns := m.item(depth)
	for range 1 + m.IntN(5)/4 {
		item, own := m.item(depth - 1)
		kind, on := m.pick("", "", "LEFT", "LEFT", "RIGHT", "FULL"), m.pick(columns...)+" = "+m.pick(own...)
		if kind != "FULL" && m.IntN(4) == 0 { // PostgreSQL's needs an equality
			on = m.comparison(columns, own)
		}
		if columns = slices.Concat(columns, own); m.IntN(3) == 0 {
			on += " AND " + m.condition(columns)
		}
		from += fmt.Sprintf(" %s JOIN %s ON %s", kind, item, on)
	}
	return m.outputs(columns) + " FROM " + from + m.where(columns)
}

func (m queryMaker) group(depth int) string {
	item, columns := m.item(depth)
	from, key, other := " FROM "+item+m.where(columns), columns[m.IntN(2)], columns[2]
	switch m.IntN(5) {
	case 0:
		return selectList(m.aggregate(columns), m.aggregate(columns), m.aggregate(columns)) + from
	case 1:
		return selectList(key, other, m.aggregate(columns)) + from +
			fmt.Sprintf(m.pick(" GROUP BY ROLLUP (%s, %s)", " GROUP BY CUBE (%s, %s)", " GROUP BY %s, GROUPING SETS (%s, ())"), key, other)
	}
	return selectList(key, m.aggregate(columns), m.aggregate(columns)) + from + " GROUP BY " + key + m.pick("", "", " HAVING count(*) > 1")
}

func (m queryMaker) setOperation(depth int) string {
	return fmt.Sprintf("(%s) %s%s (%s)", m.plain(depth), m.pick("UNION", "UNION", "INTERSECT", "EXCEPT"), m.pick("", " ALL"), m.plain(depth-1))
}

func (m queryMaker) top(depth int) string {
	item, columns := m.item(depth)
	rows, key := selectList(columns[0], columns[1], columns[2]), m.pick(columns...)
	from := " FROM " + item + m.where(columns)
	switch m.IntN(3) {
	case 0:
		return fmt.Sprintf("%s%s ORDER BY %s LIMIT %d%s", rows, from, m.order(columns), 1+m.IntN(3), m.pick("", "", " OFFSET 1"))
	case 1:
		return fmt.Sprintf("SELECT DISTINCT ON (%s)%s%s ORDER BY %[1]s, %[4]s", key, rows[len("SELECT"):], from, m.order(columns))
	}
	ranking := m.pick("row_number() OVER (%s ORDER BY "+m.order(columns)+")", m.pick("rank", "dense_rank")+"() OVER (%s ORDER BY "+m.pick(columns...)+")")
	return fmt.Sprintf("SELECT a, b, %s AS c FROM (%s, %s AS place%s) %s WHERE place %s", m.pick("c", "place::int"), rows,
		fmt.Sprintf(ranking, m.pick("", "PARTITION BY "+key)), from, m.name(), m.pick("<= 2", "= 1", "< 3", "= 2"))
}

func (m queryMaker) over(depth int) string {
	item, columns := m.item(depth)
	call := func() string {
		x, partition := m.pick(columns...), m.pick("", "PARTITION BY "+m.pick(columns...))
		if m.IntN(2) == 0 {
			frame := m.pick("", "RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING", "GROUPS 1 PRECEDING", "RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING")
			return fmt.Sprintf("(%s OVER (%s ORDER BY %s %s))::int", m.pick("sum("+x+")", "max("+x+")", "count(*)", "rank()", "dense_rank()"),
				partition, m.pick(columns...)+m.pick("", " DESC"), frame)
		}
		frame := m.pick("", "ROWS 2 PRECEDING", "ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING", "ROWS UNBOUNDED PRECEDING")
		function := m.pick("sum(%s)", "min(%s)", "lag(%s)", "lead(%s, 2, 0)", "first_value(%s)", "last_value(%s)", "row_number()", "ntile(2)")
		return fmt.Sprintf("(%s OVER (%s ORDER BY %s %s))::int", strings.Replace(function, "%s", x, 1), partition, m.order(columns), frame)
	}
	return selectList(m.pick(columns...), m.pick(columns...), call()) + " FROM " + item + m.where(columns)
}

func (m queryMaker) withSubquery(depth int) string {
	item, columns := m.item(depth - 1)
	inner := m
	if m.IntN(4) > 0 {
		inner = m.within(columns)
	}
	sub, own := inner.item(depth)
	from := " FROM " + sub + inner.where(own)
	scalar := m.pick(
		fmt.Sprintf("(SELECT %s%s)", m.aggregate(own), from),
		fmt.Sprintf("(SELECT %s%s ORDER BY %s LIMIT 1)", inner.value(own), from, m.order(own)))
	test := m.pick(
		fmt.Sprintf("%sEXISTS (SELECT 1%s)", m.pick("", "NOT "), from),
		fmt.Sprintf("%s %s (SELECT %s%s)", m.pick(columns...), m.pick("IN", "NOT IN", "< ANY", ">= ALL"), inner.value(own), from),
		fmt.Sprintf("(%s, %s) %s (SELECT %s, %s%s)", columns[0], columns[1], m.pick("IN", "NOT IN"), own[1], own[0], from),
		m.pick(columns...)+" <= "+scalar)
	if m.IntN(3) == 0 {
		return selectList(m.value(columns), m.value(columns), m.pick(scalar, "("+test+")::int")) + " FROM " + item + m.where(columns)
	}
	return m.outputs(columns) + " FROM " + item + " WHERE " + test + m.pick("", "", " AND "+m.condition(columns), " OR "+m.condition(columns))
}

func (m queryMaker) lateral(depth int) string {
	item, columns := m.item(depth - 1)
	name := m.name()
	right, own := fmt.Sprintf("(%s) %s", m.within(columns).query(depth-1), name), []string{name + ".a", name + ".b", name + ".c"}
	if m.IntN(3) == 0 {
		right, own = fmt.Sprintf(m.pick("generate_series(%s, least(%s, 5))", "unnest(ARRAY[%s, %s])"), m.pick(columns...), m.pick(columns...))+" "+name+" (a)", own[:1]
	}
	all := slices.Concat(columns, own)
	return fmt.Sprintf("%s FROM %s %s JOIN LATERAL %s ON %s", m.outputs(all), item, m.pick("", "LEFT"), right, m.pick("true", "true", m.condition(all)))
}

func (m queryMaker) shared(depth int) string {
	name, body := m.name(), m.query(depth-1)
	m.relations = []string{name, name, m.pick(m.relations...)}
	return fmt.Sprintf("SELECT * FROM (WITH %s AS (%s) %s) %s", name, body, choose(m.Rand, m.join, m.setOperation, m.withSubquery)(0), m.name())
}

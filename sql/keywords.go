package sql

import "strings"

// reserved holds the words that PostgreSQL 15 does not take as the name of a
// column or table unless they are quoted. The streaming syntax adds none.
var reserved = wordSet(`all analyse analyze and any array as asc asymmetric
	authorization binary both case cast check collate collation column
	concurrently constraint create cross current_catalog current_date
	current_role current_schema current_time current_timestamp current_user
	default deferrable desc distinct do else end except false fetch for foreign
	freeze from full grant group having ilike in initially inner intersect into
	is isnull join lateral leading left like limit localtime localtimestamp
	natural not notnull null offset on only or order outer overlaps placing
	primary references returning right select session_user similar some
	symmetric table tablesample then to trailing true union unique user using
	variadic verbose when where window with`)

// labelsAfterAS are the reserved words that can name an output column only after AS.
var labelsAfterAS = wordSet(`array as create except fetch for from grant group
	having intersect into isnull limit notnull offset on order overlaps
	returning to union where window with`)

// valueFunctions are called without parentheses.
var valueFunctions = wordSet(`current_catalog current_date current_role
	current_schema current_time current_timestamp current_user localtime
	localtimestamp session_user user`)

// expressionWords are the other reserved words that can start an expression.
var expressionWords = wordSet(`array case cast false not null true`)

// reservedFunctions are reserved, and yet can name a function.
var reservedFunctions = wordSet(`left overlaps right`)

// joinWords can follow ASOF.
var joinWords = wordSet(`join inner left right full`)

// queryContinuations can follow a query in parentheses within a larger query.
var queryContinuations = wordSet(`union intersect except order limit offset fetch`)

// clauseWords can follow a select item or a table, so a misspelling of one is
// taken for an alias.
var clauseWords = strings.Fields(`cross emit except from full group having inner
	intersect join left limit offset order qualify right union using where window`)

// unsupportedCommands start statements that have no syntax tree.
var unsupportedCommands = wordSet(`analyze call cluster
	do listen lock merge notify refresh reindex vacuum`)

// unsupportedObjects can follow CREATE, ALTER or DROP in PostgreSQL.
var unsupportedObjects = wordSet(`aggregate cast collation database domain
	extension foreign index operator policy procedure publication
	recursive role rule schema secret sequence server subscription tablespace
	temp temporary trigger type unique unlogged user`)

func wordSet(words string) map[string]bool {
	set := make(map[string]bool)
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

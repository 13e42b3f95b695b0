// Package sql turns PostgreSQL-flavoured text into a small syntax tree, and
// defines the SQL types and the error type that every later stage shares.
//
// Parsing has four stages. The lexer (lex*.go) applies PostgreSQL's lexical
// rules. The heads of statements are read directly (parse*.go). Each query or
// expression in them is rewritten (rewrite*.go) into a skeleton that TiDB's MySQL
// grammar cannot misread, and TiDB's tree of that is lowered (lower*.go) into the
// types of ast*.go. The comment on rewriter shows a skeleton; start there.
//
// It is a stage of the engine, not part of the supported Go API.
//
// It is a stage of the engine, not a supported API.
package sql

package engine

import (
	"context"
	"slices"
	"strconv"

	"github.com/streamsql/streamsql/internal/engine/pgcatalog"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// A comment is an object of its own, which shares the number of the one that it is about. So it
// outlives ALTER and OR REPLACE, and a restart need not find its subject by name.

// publicNumber stands for the schema public, which is no object. No ID is so low.
const publicNumber = 0

// number is what an object's OID is made from: its ID, or that of the first that it has replaced.
func (o *object) number() uint64 {
	if inherited, err := strconv.ParseUint(o.uuid, 10, 64); err == nil {
		return inherited
	}
	return o.ID
}

// inherit gives a number to an object that is being made, and has no connector.
func (o *object) inherit(number uint64) { o.uuid = strconv.FormatUint(number, 10) }

func (o *object) oid() uint32 {
	if o.number() == publicNumber {
		return pgcatalog.PublicSchema.OID
	}
	return pgcatalog.OID(o.number())
}

// comment runs COMMENT ON.
func (st *statement) comment(ctx context.Context, s *sql.Comment) error {
	number, err := st.subjectOf(s)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(st.catalog.objects, func(o *object) bool {
		return o.comment != nil && o.number() == number && o.comment.Column.Name == s.Column.Name
	})
	switch {
	case i < 0 && s.Text == "", i >= 0 && s.Text == st.catalog.objects[i].comment.Text:
		return nil
	case i < 0:
		return st.add(ctx, s, nil)
	case s.Text == "":
		return st.dropAll(ctx, st.catalog.objects[i:i+1], false, s.Pos)
	}
	old := st.catalog.objects[i]
	st.catalog = st.catalog.without(old)
	return st.add(ctx, s, old)
}

func (st *statement) buildComment(o *object, s *sql.Comment) error {
	o.Relation, o.comment = &planner.Relation{Kind: sql.CommentObject}, s
	if st.Rebuilding {
		return nil
	}
	number, err := st.subjectOf(s)
	o.inherit(number)
	return err
}

// subjectOf returns the number of the object that a comment is about.
func (st *statement) subjectOf(s *sql.Comment) (uint64, error) {
	var (
		o   *object
		err error
	)
	switch name := s.Name; {
	case s.Kind == sql.FunctionObject:
		o, err = st.commentedFunction(sql.FunctionSignature{Name: name, Params: s.Params})
	case s.Kind != sql.SchemaObject:
		o, err = st.commentedRelation(s)
	case name.Name == userSchema:
		return publicNumber, nil
	case isSystemSchema(name.Name):
		err = readOnlySchema(name.Name, name.Pos)
	default:
		o, err = st.catalog.schema(name.Name), st.catalog.checkSchema(name.Name, name.Pos)
	}
	if err != nil {
		return 0, err
	}
	return o.number(), nil
}

func (st *statement) commentedRelation(s *sql.Comment) (*object, error) {
	// Tools take a stream for a table, since that is how the catalog lists it.
	if o := st.find(s.Name); o != nil && o.Kind == sql.StreamObject && s.Kind == sql.TableObject {
		return o, nil
	}
	o, err := st.lookup(s.Name, s.Kind)
	if column := s.Column; err == nil && column.Name != "" && !slices.Contains(o.Names(), column.Name) {
		err = sql.Errorf(sql.UndefinedColumn, "column %q of %s does not exist", column.Name, o).At(column.Pos).Suggest(column.Name, o.Names())
	}
	return o, err
}

func (st *statement) commentedFunction(s sql.FunctionSignature) (*object, error) {
	switch found, err := st.functionsLike(s); {
	case err != nil:
		return nil, err
	case len(found) > 1:
		return nil, sql.Errorf(sql.AmbiguousFunction, "function name %q is not unique", s.Name.Name).At(s.Name.Pos).
			WithHint("Give the types of its parameters.")
	case len(found) == 1:
		return found[0], nil
	case st.IsBuiltIn(s.Name.Name):
		return nil, sql.Unsupported(s.Name.Pos, "a comment on a function that is not written in SQL")
	}
	return nil, st.catalog.undefinedFunction(s)
}

func (o *object) isCommentOn(other *object) bool {
	return o.comment != nil && other.comment == nil && other.number() == o.number()
}

// commentsOn returns the comments that go when some objects do.
func (c *catalog) commentsOn(objects []*object) (comments []*object) {
	for _, o := range c.objects {
		if o.comment != nil && slices.ContainsFunc(objects, o.isCommentOn) {
			comments = append(comments, o)
		}
	}
	return comments
}

// describeComments leaves out those on columns that a view has lost by being replaced.
func (c *catalog) describeComments(relations []*pgcatalog.Relation) map[pgcatalog.Subject]string {
	columns := make(map[uint32][]pgcatalog.Column, len(relations))
	for _, r := range relations {
		columns[r.OID] = r.Columns
	}
	comments := map[pgcatalog.Subject]string{}
	for _, o := range c.ofKind(sql.CommentObject) {
		name := o.comment.Column.Name
		number := 1 + slices.IndexFunc(columns[o.oid()], func(c pgcatalog.Column) bool { return c.Name == name })
		if name == "" || number > 0 {
			comments[pgcatalog.Subject{OID: o.oid(), Column: number}] = o.comment.Text
		}
	}
	return comments
}

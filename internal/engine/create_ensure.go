package engine

import (
	"context"
	"slices"

	"github.com/streamsql/streamsql/sql"
)

// Ensure is Execute for a script that runs at every start. A definition that is there already
// does nothing, and one that differs from what is there fails, unless it says OR REPLACE or
// IF NOT EXISTS.
func (s *Session) Ensure(ctx context.Context, parsed sql.Parsed) (*Result, error) {
	return s.perform(ctx, parsed, nil, func(st *statement) (*Result, error) {
		if st.front != nil {
			return st.ensureInFront(ctx, parsed.Statement)
		}
		return st.ensure(ctx, parsed.Statement)
	})
}

func (st *statement) ensure(ctx context.Context, s sql.Statement) (*Result, error) {
	if create, ok := s.(*sql.CreateSchema); ok && st.catalog.schema(create.Name.Name) != nil {
		return nil, nil // it has nothing but its name
	}
	if there, err := st.hasAccount(s); there {
		return nil, err
	}
	o, text := st.madeBefore(s)
	if o != nil && o.isDefinedBy(text) {
		return nil, nil
	}
	r, err := st.execute(ctx, s)
	if o == nil || err == nil {
		return r, err
	}
	if e := sql.AsError(err, sql.InternalError); e.Code == sql.DuplicateTable || e.Code == sql.DuplicateFunction {
		err = sql.Errorf(e.Code, "%s already exists with a different definition", o).At(e.Pos).
			WithHint("Make the statement match what SHOW CREATE prints, or drop the %s first.", o.Kind)
	}
	return nil, err
}

// hasAccount reports whether a statement creates a user or a secret that is there already, or gives
// a secret the value that it has. It fails if what would be created differs. A password may: nobody who
// changes theirs must keep the server from starting.
func (st *statement) hasAccount(s sql.Statement) (bool, error) {
	switch s := s.(type) {
	case *sql.CreateUser:
		u := st.users.seenBy(st).named(s.Name.Name)
		switch {
		case u == nil || s.IfNotExists:
			return false, nil
		case s.Role != sql.NoRole && s.Role != u.role:
			return true, sql.Errorf(sql.DuplicateObject, "user %q already exists with the role %s", u.name, u.role).At(s.Name.Pos)
		case s.Password != "" && !u.hasPassword(s.Password):
			st.notice("user %q already exists, and keeps its different password", u.name)
		}
		return true, nil
	case *sql.CreateSecret:
		old, exists := st.secrets.seenBy(st)[s.Name.Name]
		if exists && !s.IfNotExists && old.value != s.Value {
			return true, sql.Errorf(sql.DuplicateObject, "secret %q already exists with a different value", s.Name.Name).At(s.Name.Pos).
				WithHint("Write IF NOT EXISTS, and ALTER SECRET after it if this value is to hold.")
		}
		return exists, nil
	case *sql.AlterSecret: // running it would ask outside systems, which may be down
		old, exists := st.secrets.seenBy(st)[s.Name.Name]
		return exists && old.value == s.Value, nil
	}
	return false, nil
}

// madeBefore returns the object that has the name which a statement defines, if there is one, and
// the text by which to compare them.
func (st *statement) madeBefore(s sql.Statement) (_ *object, text string) {
	var name sql.Name
	switch text = st.text; s := s.(type) {
	case *sql.CreateRelation:
		whole, err := st.expandLikes(s)
		if err != nil {
			return nil, "" // running it will tell
		}
		name, text = s.Name, whole.SQL()
	case *sql.CreateView:
		name = s.Name
	case *sql.CreateSink:
		name = s.Name
	case *sql.CreateFunction:
		name = s.Name
	default:
		return nil, ""
	}
	name, err := st.qualified(name)
	if err != nil {
		return nil, "" // running it will tell
	}
	if f, isFunction := s.(*sql.CreateFunction); isFunction {
		if same, _ := st.functionsLike(sql.FunctionSignature{Name: name, Params: f.Params}); len(same) > 0 {
			return same[0], text
		}
		return nil, ""
	}
	return st.find(name), text
}

// isDefinedBy reports whether a statement makes the object, with or without the columns that
// have been added to it since, and those that were inferred.
func (o *object) isDefinedBy(text string) bool {
	first, err := decodeRecipe(o.stored().Definition)
	return err == nil && slices.ContainsFunc([]recipe{o.recipe, first}, func(own recipe) bool {
		made, _ := own.statement() // it has been parsed before
		create, ok := made.(*sql.CreateRelation)
		if !ok {
			return sql.SameDefinition(own.text, text)
		}
		// SQL has one spelling for each type and constraint.
		short := *create
		short.Columns = create.Columns[own.inferred:]
		keyless := short
		if own.inferred > 0 {
			keyless.PrimaryKey = nil // it may have been inferred too
		}
		return slices.ContainsFunc([]*sql.CreateRelation{create, &short, &keyless}, func(form *sql.CreateRelation) bool {
			return sql.SameDefinition(form.SQL(), text)
		})
	})
}

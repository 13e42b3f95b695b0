package engine

import (
	"context"
	"slices"

	"github.com/streamsql/streamsql/sql"
)

// proposeRepair has each task run the statement on its share of an object, and tells what came of that.
func (st *statement) proposeRepair(ctx context.Context, s sql.Statement, o *object) error {
	if err := st.checkStorable(s); err != nil {
		return err
	}
	outcomes, err := st.propose(ctx, Revision{Repair: st.newRecipe().encode(), Target: o.stored().ID})
	if outcomes == nil {
		return err
	}
	if task := slices.Index(outcomes, nil); task >= 0 {
		return sql.Errorf(sql.TransactionResolutionUnknown, "it is unknown whether task %d has made the change, since it has started again meanwhile", task).
			WithHint("Look before you make it again.")
	}
	resume, isResume := s.(*sql.Resume)
	isPartly := slices.ContainsFunc(outcomes, func(out *outcome) bool { return out.Repaired })
	for _, out := range outcomes {
		// A share that has been read to its end has nothing to move.
		if out.Code == "" || isPartly && !isResume && out.Code == sql.ObjectNotInPrerequisiteState {
			continue
		}
		refusal := &sql.Error{Code: out.Code, Message: out.Message, Detail: out.Detail, Hint: out.Hint}
		if isPartly {
			return refusal.Prefixed("the change is made only in part: ")
		}
		return refusal
	}
	if isResume && resume.Skip && !slices.ContainsFunc(outcomes, func(out *outcome) bool { return out.Skipped }) {
		st.noteNoneSkipped(o)
	}
	return nil
}

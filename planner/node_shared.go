package planner

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
)

// Shared is a part of a plan that several others read, and that is computed once. Rules
// take it for a plan of its own, so nothing moves into it from its uses.
type Shared struct {
	Root Node
	// shape saves asking the root for each use, which nested ones would do exponentially.
	shape Shape
	// number tells it from the others in its plan.
	number int
}

func share(n Node) *Shared { return &Shared{Root: n, shape: n.Shape()} }

func (s *Shared) use() *Use { return &Use{Shared: s, Columns: sequence(len(s.shape.Columns))} }

// Use reads some columns of a Shared.
type Use struct {
	Shared  *Shared
	Columns []int
}

// Shape implements Node.
func (n *Use) Shape() Shape { return n.Shared.shape.pick(n.Columns) }

// over returns the columns that n reads, of its root or of a copy of that.
func (n *Use) over(root Node) Node {
	if len(n.Columns) == len(n.Shared.shape.Columns) {
		return root
	}
	return picked(root, n.Columns)
}

func (*Use) inputs() []*Node { return nil }

func (*Use) exprs() []**expr.Expr { return nil }

func (n *Use) prune(needed []bool) []*expr.Expr {
	n.Columns = keep(n.Columns, needed)
	return placesOf(n, needed)
}

func (n *Use) identity() string { return fmt.Sprintf("use %d %v", n.Shared.number, n.Columns) }

func (n *Use) describe([]string) []string {
	return []string{fmt.Sprintf("Shared %d (%s)", n.Shared.number, list(n.Shape().Names()))}
}

// sharedParts returns those under a node, each after the ones that it uses.
func sharedParts(root Node) (parts []*Shared) {
	for _, use := range nodesOf[*Use](root) {
		if !slices.Contains(parts, use.Shared) {
			parts = append(parts, use.Shared)
		}
	}
	return parts
}

// rewriteAll is rewrite for a whole plan, with its shared parts.
func rewriteAll(root Node, rules ...rule) Node {
	for _, part := range sharedParts(root) {
		part.Root = rewrite(part.Root, rules...)
		part.shape = part.Root.Shape()
	}
	return rewrite(root, rules...)
}

// inlineSingleUses puts each part that is used only once in the place of that use, and
// numbers the others.
func inlineSingleUses(root Node) Node {
	uses := map[*Shared]int{}
	for _, use := range nodesOf[*Use](root) {
		uses[use.Shared]++
	}
	root = rewriteAll(root, func(n Node) Node {
		if use, ok := n.(*Use); ok && uses[use.Shared] == 1 {
			return use.over(use.Shared.Root)
		}
		return nil
	})
	for i, part := range sharedParts(root) {
		part.number = i + 1
	}
	return root
}

// pruneShared prunes each shared part to the columns that some use still reads.
func pruneShared(root Node) {
	for _, part := range slices.Backward(sharedParts(root)) {
		uses := slices.DeleteFunc(nodesOf[*Use](root), func(use *Use) bool { return use.Shared != part })
		needed := make([]bool, len(part.shape.Columns))
		for _, use := range uses {
			for _, column := range use.Columns {
				needed[column] = true
			}
		}
		moved := prune(part.Root, needed)
		part.shape = part.Root.Shape()
		for _, use := range uses {
			use.Columns = mapped(use.Columns, func(column int) int { return moved[column].Column })
		}
	}
}

package advice

import "slices"

// terms are a framework's words for the usual remedies. Each continues a sentence.
type terms struct {
	framework string
	// preload and aggregate replace a SELECT in a loop, and insert and change a write in a loop.
	preload, aggregate, insert, change string
	// index says where an index is declared.
	index string
}

var plainSQL = terms{
	preload: "in one statement, with IN or a join", aggregate: "with GROUP BY",
	insert: "with several rows of VALUES", change: "with IN",
}

// frameworkTerms has a query builder after the ORMs, which may be built on it.
var frameworkTerms = []terms{
	{"rails", "with includes or preload", "with group, or keep a counter cache", "with insert_all", "with update_all or delete_all", " with add_index"},
	{"django", "with select_related or prefetch_related", "with annotate", "with bulk_create", "with bulk_update, or a QuerySet's update or delete", " to the model's Meta.indexes"},
	{"sqlalchemy", "with selectinload or joinedload", "with group_by", "by passing all rows to one insert()", "with update() or delete() and in_", " as an Index of the table"},
	{"sequelize", "with include", "with group", "with bulkCreate", "with the model's update or destroy", " with addIndex"},
	{"prisma", "with include", "with _count or groupBy", "with createMany", "with updateMany or deleteMany", " with @@index"},
	{"typeorm", "with relations or leftJoinAndSelect", "with groupBy", "by passing all rows to one insert", "with update or delete and In", " with @Index"},
	{"gorm", "with Preload or Joins", "with Group", "with CreateInBatches", "with one Updates or Delete", " with an index tag"},
	{"ent", "with the query's With methods", "with GroupBy", "with CreateBulk", "with one Update or Delete", " to the schema's Indexes"},
	{"bun", "with Relation", "with Group", "by inserting a slice", "with one NewUpdate or NewDelete", ""},
	{"knex", "in one query, with whereIn or a join", "with groupBy", "with batchInsert", "with whereIn", " with table.index"},
}

func termsOf(frameworks []string) terms {
	for _, t := range frameworkTerms {
		if slices.Contains(frameworks, t.framework) {
			return t
		}
	}
	return plainSQL
}

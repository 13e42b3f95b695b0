from decimal import Decimal

import pytest
import sqlalchemy as sa
from sqlalchemy import orm
from sqlalchemy.dialects import postgresql


@pytest.fixture(params=["psycopg2", "psycopg"])
def engine(request, url):
    engine = sa.create_engine(sa.make_url(url).set(drivername="postgresql+" + request.param), pool_pre_ping=True)
    with engine.begin() as conn:
        conn.execute(sa.text("TRUNCATE typed; TRUNCATE items"))
    yield engine
    engine.dispose()


def reflect(engine, name):
    return sa.Table(name, sa.MetaData(), autoload_with=engine)


def test_inspection(engine):
    inspector = sa.inspect(engine)
    assert {"typed", "items", "clicks"} <= set(inspector.get_table_names())
    assert inspector.get_view_names() == ["hits"]
    assert "GROUP BY page" in inspector.get_view_definition("hits")
    assert inspector.has_schema("public") and not inspector.has_table("nothing")
    assert [(c["name"], str(c["type"]), c["nullable"], c["comment"]) for c in inspector.get_columns("items")] == [
        ("id", "INTEGER", False, None),
        ("name", "VARCHAR(20)", False, None),
        ("price", "NUMERIC(10, 2)", True, "In euros"),
    ]
    assert inspector.get_pk_constraint("items")["constrained_columns"] == ["id"]
    assert inspector.get_table_comment("items") == {"text": "For sale"}
    assert inspector.get_sequence_names() == inspector.get_enums() == inspector.get_materialized_view_names() == []
    metadata = sa.MetaData()
    metadata.reflect(engine, views=True)
    assert metadata.tables["hits"].c.keys() == ["page", "n"]


def test_types(engine, row):
    typed = reflect(engine, "typed")
    with engine.begin() as conn:
        conn.execute(typed.insert(), row)
        conn.execute(typed.insert().returning(typed.c.id, sort_by_parameter_order=True), [row | {"id": i} for i in (2, 3)])
        assert conn.execute(typed.select().order_by(typed.c.id)).mappings().all() == [row | {"id": i} for i in (1, 2, 3)]
        wanted = [typed.c.tree["b"].astext == "é", typed.c.numbers.contains([1]), typed.c.note.icontains("IT'S")]
        assert conn.scalar(sa.select(sa.func.count()).where(typed.c.id.in_([1, 2]), *wanted)) == 2
        assert conn.scalar(sa.select(sa.func.count()).where(typed.c.id.in_([]))) == 0


def test_core(engine):
    items = reflect(engine, "items")
    with engine.begin() as conn:
        conn.execute(items.insert(), [{"id": i} for i in range(50)])
        with pytest.raises(sa.exc.IntegrityError), conn.begin_nested():
            conn.execute(items.insert().values(id=1))
        upsert = postgresql.insert(items).values(id=1, price=5)
        conn.execute(upsert.on_conflict_do_update(constraint=items.primary_key, set_={"price": upsert.excluded.price}))
    with engine.connect().execution_options(isolation_level="REPEATABLE READ", yield_per=7) as conn:
        assert conn.scalars(sa.select(items.c.price).order_by(items.c.id).limit(20).offset(1)).all() == [5] + [None] * 19


def test_changes(engine):
    with engine.connect().execution_options(stream_results=True) as conn:
        query = sa.text("SELECT page FROM hits WHERE page = :page EMIT CHANGES")
        with engine.begin() as writer:
            writer.execute(sa.text("INSERT INTO clicks VALUES (:page)"), {"page": engine.driver})
        with conn.execute(query, {"page": engine.driver}) as changes:
            assert next(changes) == ("+", engine.driver)


class Base(orm.DeclarativeBase):
    pass


class Account(Base):
    __tablename__ = "accounts"
    id = orm.mapped_column(sa.Integer, primary_key=True, autoincrement=False)
    owner = orm.mapped_column(sa.String(30), nullable=False, comment="Who pays")
    balance = orm.mapped_column(sa.Numeric(12, 2), server_default="0")
    opened = orm.mapped_column(sa.DateTime(timezone=True), server_default=sa.func.now())


def test_orm(engine):
    Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        session.add_all([Account(id=1, owner="ann"), Account(id=2, owner="bob")])
        session.commit()
        session.get(Account, 1).balance += Decimal("2.50")
        session.delete(session.get(Account, 2))
        session.commit()
        assert [(a.owner, a.balance) for a in session.scalars(sa.select(Account))] == [("ann", Decimal("2.50"))]
    Base.metadata.drop_all(engine)
    assert not sa.inspect(engine).has_table("accounts")

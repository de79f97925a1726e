from sqlalchemy import Column, ForeignKey, Integer, Text, select
from sqlalchemy.orm import declarative_base, relationship

Base = declarative_base()


class Author(Base):
    __tablename__ = "authors"
    id = Column(Integer, primary_key=True)
    name = Column(Text)


class Book(Base):
    __tablename__ = "books"
    id = Column(Integer, primary_key=True)
    title = Column(Text)
    author_id = Column(ForeignKey(Author.id))
    author = relationship(Author)


def first_books(n):
    return select(Book).where(Book.title != "hidden").order_by(Book.id).limit(n)

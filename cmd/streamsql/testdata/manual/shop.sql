-- What the manual's examples expect to find in PostgreSQL.
CREATE TABLE customers (id INT PRIMARY KEY, name TEXT, country TEXT);
CREATE TABLE by_country (country TEXT PRIMARY KEY, n BIGINT);
INSERT INTO customers VALUES (1, 'Ann', 'NZ'), (2, 'Bo', 'SE'), (3, 'Cy', 'NZ');

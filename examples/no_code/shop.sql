CREATE TABLE customer (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    email TEXT NOT NULL UNIQUE,
    tax_id TEXT
);
CREATE TABLE product (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    price NUMERIC(10, 2) NOT NULL CHECK (price > 0),
    stock INTEGER NOT NULL
);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL REFERENCES customer,
    total NUMERIC(10, 2) NOT NULL
);
INSERT INTO customer VALUES
    (1, 'Ana', 'ana@shop.example', 'TAX-1'),
    (2, 'Bo', 'bo@shop.example', 'TAX-2'),
    (3, 'Bo K', 'bo@home.example', 'TAX-2');
INSERT INTO orders VALUES (1, 1, 30.10), (2, 3, 18.25), (3, 3, 48.10);
INSERT INTO product VALUES (1, 'Kettle', 30, 12), (2, 'Teapot', 18, 4);

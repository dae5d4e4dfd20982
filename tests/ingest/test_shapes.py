"""Small exports in the shapes that shops have, each with a receipt worked out by hand."""

from datetime import date, timedelta

import pytest

from regulars.core.errors import InputError
from regulars.ingest import read_orders

SHOPIFY = (
    "Name,Email,Phone,Financial Status,Subtotal,Shipping,Taxes,Total,Discount Amount,Created at,Lineitem quantity,"
    "Lineitem name,Lineitem price,Lineitem sku,Lineitem discount,Cancelled at,Refunded Amount\n"
)
WOO = (
    "Order Number,Order Status,Order Date,Email (Billing),Customer User ID,Item Name,{},Item Cost,"
    "Order Shipping Amount,Order Total Tax Amount,Order Refund Amount,Order Total Amount\n"
)
MAGENTO = (
    "ID,Purchase Date,Bill-to Name,Grand Total (Base),Grand Total (Purchased),Status,Customer Email,Subtotal,"
    "Shipping and Handling,Total Refunded\n"
)
SQUARE = (
    "Date,Time,Time Zone,Category,Item,Qty,SKU,Gross Sales,Discounts,Net Sales,Tax,Transaction ID,Event Type,"
    "Customer ID\n"
)
TOAST = "Location,Order Id,Order #,Order Date,Menu Item,Menu Group,Gross Price,Discount,Net Price,Qty,Void?,Deferred\n"
ETSY = "Sale Date,Item Name,Buyer,Quantity,Price,Discount Amount,Order Shipping,Item Total,Transaction ID,Order ID\n"
STRIPE = "id,Created date (UTC),Amount,Amount Refunded,Currency,Description,Fee,Status,Customer ID,Customer Email\n"
AT = "2025-03-01 09:00:00 -0800"

# What the export is, its text, and its orders, customers, products and net.
CASES = {
    "Shopify: a refund gives back the tax too": (
        SHOPIFY + f"#1,a@x.example,,partially_refunded,100,5,20,125,0,{AT},2,Mug,50,M,0,,60\n",
        (1, 1, 1, 50),
    ),
    "Shopify: tax inside the prices": (
        SHOPIFY + f"#1,a@x.example,,partially_refunded,120,5,20,125,0,{AT},2,Mug,60,M,0,,60\n",
        (1, 1, 1, 60),
    ),
    "Shopify: a whole refund, and a refunded status alone": (
        SHOPIFY + f"#1,a@x.example,,refunded,100,5,20,125,0,{AT},2,Mug,50,M,0,,125\n"
        f"#2,,+15550100,refunded,10,0,0,10,0,{AT},1,Tea,10,T,0,,0\n"
        f"#3,,+15550100,authorized,10,0,0,10,0,{AT},1,Tea,10,T,0,,0\n"
        f"#4,,,voided,10,0,0,10,0,{AT},1,Tea,10,T,0,,0\n",
        (3, 2, 2, 10),
    ),
    "Shopify: the SKU is sometimes blank": (
        SHOPIFY + f"#1,a@x.example,,paid,9,0,0,9,1,{AT},1,Tea,10,T,1,,0\n"
        f"#2,a@x.example,,paid,35,0,0,38,0,{AT},1,Tea,10,,0,,0\n#2,,,,,,,,,,1,Gift Card,25,,0,,\n"
        "#2,,,,,,,,,,1,Tip,3,,0,,\n",
        (2, 1, 1, 19),
    ),
    "Shopify: a free order is an order": (
        SHOPIFY + f"#1,,,paid,0,0,0,0,10,{AT},1,Tea,10,T,0,,0\n#2,a@x.example,,paid,0,0,0,0,0,{AT},1,Mug,0,M,0,,0\n",
        (2, 1, 2, 0),
    ),
    "WooCommerce: quantities that are already less refunds": (
        WOO.format("Quantity (- Refund)") + "1,Completed,2025-03-01,a@x.example,0,Mug,8,10,5,10,22,115\n"
        "2,Refunded,2025-03-02,b@x.example,0,Mug,0,10,0,0,'-10,10\n3,Completed,2025-03-03,,0,Mug,3,10,0,0,5,30\n",
        (3, 2, 1, 105),
    ),
    "WooCommerce: a refund on every line, and an account without an address": (
        WOO.format("Quantity") + "1,wc-completed,2025-03-01,,7,Mug,1,10,0,0,'-4,30\n"
        "1,wc-completed,2025-03-01,,7,Tea,2,10,0,0,'-4,30\n2,wc-cancelled,2025-03-01,,0,Tea,2,10,0,0,0,20\n",
        (1, 1, 2, 26),
    ),
    "WooCommerce: no address column": (
        "Order Number,Order Date,Customer User ID,Item Name,Quantity,Item Cost\n"
        "1,2025-03-01,0,Mug,2,10\n2,2025-03-01,7,Mug,1,10\n",
        (2, 1, 1, 30),
    ),
    "Magento: a discounted order refunded in full, and a refund of 10 with its unlisted tax of 2": (
        MAGENTO + '001,"Mar 3, 2025 10:15:00 AM",A,$95.00,$95.00,Closed,a@x.example,$100.00,$5.00,$95.00\n'
        '002,"Mar 4, 2025 10:15:00 PM",B,$65.00,$65.00,Complete,b@x.example,$50.00,$5.00,$12.00\n'
        '003,"Mar 4, 2025 10:16:00 PM",B,$9.00,$9.00,Canceled,b@x.example,$9.00,$0.00,\n',
        (2, 2, 0, 40),
    ),
    "Square: a custom amount, a gift card and a refund": (
        SQUARE + "2025-03-01,10:00:00,Eastern,None,Custom Amount,1,,$7.00,$0.00,$7.00,$0.00,a,Payment,\n"
        "2025-03-01,10:05:00,Eastern,Food,Bun,2,,$8.00,-$1.00,$7.00,$0.50,b,Payment,K\n"
        "2025-03-01,10:05:00,Eastern,None,eGift Card,1,,$20.00,$0.00,$20.00,$0.00,b,Payment,K\n"
        "2025-03-02,10:05:00,Eastern,Food,Bun,-1,,-$4.00,$0.50,-$3.50,-$0.25,b,Refund,K\n",
        (2, 1, 1, 10.5),
    ),
    "Toast: an order number that repeats": (
        TOAST + "Main,1000000000000000001,1,3/4/25 11:05 AM,Soup,Food,6,1,5,1,false,false\n"
        "Main,1000000000000000002,1,3/4/25 11:06 AM,Soup,Food,12,0,12,2,false,false\n"
        "Main,1000000000000000003,2,3/4/25 11:07 AM,Pie,Food,9,0,9,1,true,false\n",
        (2, 0, 1, 17),
    ),
    "Etsy: an order's discount on its first line": (
        ETSY + "03/04/25,Ring,Ann (ann1),2,10,3,4,20,11,1\n03/04/25,Box,Ann (ann1),1,5,0,0,5,12,1\n",
        (1, 1, 2, 22),
    ),
    "Stripe: failed, refunded and partly refunded": (
        STRIPE + "ch_1,2025-03-01 10:00:00,20.00,5.00,usd,Plan,0.9,Paid,cus_1,a@x.example\n"
        "ch_2,2025-03-01 11:00:00,20.00,20.00,usd,Plan,0.9,Refunded,cus_2,\n"
        "ch_3,2025-03-01 12:00:00,20.00,0.00,usd,Plan,0,Failed,cus_3,\n",
        (2, 2, 0, 15),
    ),
    "headers that happen to be Stripe's": ("ID,Date,Amount,Amount Refunded\n1,2025-03-01,9,2\n", (1, 0, 0, 7)),
    "a subtotal before the discount": (
        "Order,Date,Subtotal,Discount,Tax,Total\n1,2025-03-01,50,5,4.5,49.5\n2,2025-03-02,20,0,2,22\n",
        (2, 0, 0, 65),
    ),
    "a subtotal after the discount": (
        "Order,Date,Subtotal,Discount,Tax,Total\n1,2025-03-01,45,5,4.5,49.5\n2,2025-03-02,20,0,2,22\n",
        (2, 0, 0, 65),
    ),
    "refunds that only a type marks": (
        "Receipt,Date,Type,Customer,Item,Amount\n1,2025-03-01,Sale,k,Tea,10\n2,2025-03-02,Refund,k,Tea,4\n",
        (1, 1, 1, 6),
    ),
    "a type that is no action": ("Receipt,Date,Type,Item,Amount\n1,2025-03-01,Takeaway,Tea,10\n", (1, 0, 1, 10)),
    "a state that is a status": (
        "Order,Date,State,Total\n1,2025-03-01,complete,10\n2,2025-03-01,canceled,4\n",
        (1, 0, 0, 10),
    ),
    "a column of refunded money": ("Order,Date,Total,Refunded\n1,2025-03-01,10,4.00\n2,2025-03-01,5,\n", (2, 0, 0, 11)),
    "a column that says returned": (
        "Order,Date,Item,Sales,Returned\n1,2025-03-01,a,10,Yes\n1,2025-03-01,b,2,No\n2,2025-03-01,a,5,\n",
        (2, 0, 2, 7),
    ),
    "stock notes are not orders": (
        "Invoice,StockCode,Description,Quantity,InvoiceDate,Price,Customer ID\n1,A,MUG,2,2025-03-01,3,7\n"
        "2,B,found,90,2025-03-01,0,\n3,A,damages,-40,2025-03-01,0,\n4,C,CARD,1,2025-03-01,0,7\n",
        (2, 1, 2, 6),
    ),
    "postage without its description": (
        "Invoice,StockCode,Description,InvoiceDate,Price,Customer ID\n1,A,MUG,2025-03-01,3,7\n"
        "1,DOT,DOTCOM POSTAGE,2025-03-01,5,7\n2,A,MUG,2025-03-02,3,7\n2,DOT,,2025-03-02,4,7\n",
        (2, 1, 1, 6),
    ),
    "a code that postage shares with goods": (
        "Order,SKU,Product,Date,Price\n1,MISC,Postage,2025-03-01,3\n1,MISC,Vase,2025-03-01,5\n",
        (1, 0, 1, 5),
    ),
    "shipping by its method's name": (
        "Order,Date,Item,Amount\n1,2025-03-01,Shipping Box,5\n1,2025-03-01,Shipping (Standard),3\n"
        "1,2025-03-01,Shipping: UPS Ground,3\n1,2025-03-01,Gift Card - $25.00,25\n1,2025-03-01,Service Charge 12.5%,1\n"
        "1,2025-03-01,Tip (Card),1\n1,2025-03-01,Tip Top Bread,2\n1,2025-03-01,Porto Tawny,9\n",
        (1, 0, 3, 16),
    ),
    "a credit note for an order that is also marked refunded": (
        "Order,Date,Customer,Item,Amount,Status\n1,2025-03-01,k,a,5,refunded\nR1,2025-03-04,k,a,-5,\n"
        "2,2025-03-01,j,a,5,refunded\n3,2025-03-02,j,a,9,paid\nR3,2025-03-04,j,a,-2,\n4,2025-02-01,k,a,5,refunded\n",
        (4, 2, 1, 7),
    ),
    "two tills with the same numbers": (
        "Receipt,Register,Date,Item,Amount\n1,A,2025-03-01 10:00,a,5\n1,B,2025-03-01 10:30,b,4\n",
        (2, 0, 2, 9),
    ),
    "the order's total on each line": (
        "Order,Date,Item,Qty,Price,Total\n1,2025-03-01,a,1,3,7\n1,2025-03-01,b,2,2,7\n2,2025-03-01,a,1,5,5\n",
        (2, 0, 2, 12),
    ),
    "the order's total on its first line": (
        "Order,Date,Item,Qty,Price,Total\n1,2025-03-01,a,1,3,7\n1,2025-03-01,b,2,2,\n2,2025-03-01,a,1,5,5\n",
        (2, 0, 2, 12),
    ),
    "two lines that cost the same": (
        "Order,Date,Item,Qty,Price,Total\n1,2025-03-01,a,1,4,4\n1,2025-03-01,b,2,2,4\n",
        (1, 0, 2, 8),
    ),
    "a total with shipping and tax": ("Order,Date,Shipping,Tax,Total\n1,2025-03-01,5,2,27\n", (1, 0, 0, 20)),
    "a child that repeats its parent's money, and one that adds to it": (
        "order_id,created_at,sku,row_total,parent_item_id\n1,2025-03-01,S,20,\n1,2025-03-01,S,20,5\n"
        "1,2025-03-01,WRAP,2,5\n",
        (1, 0, 2, 22),
    ),
    "Amazon: the price is the line's": (
        "amazon-order-id\tpurchase-date\tproduct-name\tquantity\titem-price\titem-tax\n"
        "1\t2025-03-01T10:00:00+00:00\tMug\t2\t20.00\t1.00\n",
        (1, 0, 1, 20),
    ),
    "whole kronor": ("Datum;Belopp\n2025-03-01;1 234:-\n", (1, 0, 0, 1234)),
    "totals in several places": (
        "Order,Date,Item,Amount\n1,2025-03-01,Tea,5\n,,Subtotal,5\n2,2025-03-02,Tea,4\n,,Subtotal,4\nTotal,,,9\n",
        (2, 0, 1, 9),
    ),
    "an order's cells on its first line only": (
        "Order,Date,Customer,Item,Amount\n1,2025-03-01,k,Tea,5\n1,,,Bun,2\n2,2025-03-02,,Tea,4\n",
        (2, 1, 2, 11),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_exports(receipt, case):
    text, figures = CASES[case]
    read = receipt(text)
    assert (read.orders, read.customers, read.items, read.net) == figures
    assert sum(step.amount for step in read.breakdown) == pytest.approx(read.net)


# The headers of order, day, customer, product, quantity, unit price, percent off and status; then the words for
# cancelled, refunded, shipping, a guest and a total.
LANGUAGES = [
    "Order #;Date Placed;Customer #;Item Description;Qty Sold;Unit Price (€);Disc %;Order State"
    "|Cancelled;Refunded;Delivery Charge;Guest;Grand Total",
    "Bestell-Nr.;Bestelldatum;Kunden-Nr.;Artikel;Stück;Einzelpreis netto;Rabatt (%);Status"
    "|storniert;retourniert;Versandkosten;Gast;Gesamtsumme",
    "Nº de commande;Date de la commande;Réf. client;Nom de l'article;Qté vendue;Prix unitaire HT;Remise (%);État"
    "|Annulée;Remboursée;Frais d'expédition;Client de passage;Total général",
    "N° ticket;Date de vente;Identifiant client;Libellé produit;Quantité;PU TTC;% remise;Statut de la commande"
    "|Échouée;Retournée;Frais de port;Anonyme;TOTAL",
    "Nº pedido;Fecha de la venta;Cód. cliente;Nombre del producto;Cant.;Precio por unidad;Dto. %;Estado del pedido"
    "|Cancelado;Reembolsado;Gastos de envío;Invitado;Total general",
    "N. ordine;Data di acquisto;Cod. cliente;Nome prodotto;Q.tà;Prezzo unitario;Sconto %;Stato ordine"
    "|Annullato;Reso;Spese di spedizione;Ospite;Totale complessivo",
    "Nº da encomenda;Data da compra;Código do cliente;Nome do produto;Qtd;Valor unitário;Desconto (%);Situação"
    "|Cancelada;Devolvido;Frete;Consumidor final;Total geral",
    "Bestelnr.;Factuurdatum;Klantnr.;Artikelomschrijving;Aantal;Prijs per stuk;Korting %;Orderstatus"
    "|Geannuleerd;Terugbetaald;Bezorgkosten;Gast;Eindtotaal",
    "Ordernr;Orderdatum;Kundnr;Benämning;Antal;À-pris;Rabatt %;Status|Makulerad;Återbetald;Frakt;Gäst;Summa",
    "Ordrenummer;Dato;Kundenummer;Varenavn;Antal;Stykpris;Rabat %;Status|Annulleret;Refunderet;Fragt;Gæst;I alt",
    "Numer zamówienia;Data zamówienia;ID klienta;Nazwa produktu;Ilość;Cena jednostkowa;Rabat %;Status zamówienia"
    "|Anulowane;Zwrócone;Dostawa;Gość;Razem",
]


@pytest.mark.parametrize("language", LANGUAGES)
def test_languages(receipt, language):
    header, words = language.split("|")
    cancelled, refunded, shipping, guest, total = words.split(";")
    read = receipt(
        f"{header}\n1;14.03.2025;007;Thé;2;1.000,50;10;\n1;14.03.2025;007;{shipping};1;5,00;0;\n"
        f"2;15.03.2025;7;Pain;3;2,00;0;\n3;01.04.2025;8;Pain;1;2,00;0;{cancelled}\n"
        f"4;02.04.2025;7;Pain;1;2,00;0;{refunded}\n5;03.04.2025;{guest};Pain;1;2,00;0;\n{total};;;;9;;;\n"
    )
    assert (read.orders, read.customers, read.items, read.net) == (4, 2, 2, 1808.9)
    assert (read.last_day, read.best_seller) == (date(2025, 4, 3), "Pain")


@pytest.mark.parametrize(
    "header",
    ["Total TTC", "Montant total", "Importe total", "Importo totale", "Totaalbedrag", "Summa", "Beløb", "Wartość"],
)
def test_the_money_in_other_languages(receipt, header):
    assert receipt(f"Date;{header}\n2025-03-01;1 234,50\n").net == 1234.5


@pytest.mark.parametrize(
    "day",
    [
        "vendredi 14 mars 2025 à 23h30",
        "viernes, 14 de marzo de 2025",
        "venerdì 14 marzo 2025 ore 23:30",
        "vrijdag 14 maart 2025 om 23:30",
        "fredag 14 mars 2025 kl. 23:30",
        "sexta-feira, 14 de março de 2025",
        "14. März 2025, 23:30 Uhr",
        "Fri, 14 Mar 2025 23:30:00 -0700",
        "Fri Mar 14 23:30:00 PDT 2025",
        "2025-03-14T23:30:00.123-07:00",
        "14-MAR-25 11.30.00 PM",
        "14/03/2025 23.30.00",
        "March 14th, 2025 at 11:30pm",
    ],
)
def test_days(receipt, day):
    assert receipt(f"Date;Amount\n{day};1\n2025-01-01;1\n").last_day == date(2025, 3, 14)


def test_an_amount_that_may_be_a_count_is_asked_about(receipt):
    text = "Date,Product,Amount,Price\n2025-03-01,Tea,2,3.50\n2025-03-01,Bun,1,1.20\n"
    with pytest.raises(InputError, match="quantity=Amount"):
        receipt(text)
    assert receipt(text, map={"quantity": "Amount"}).net == 8.2
    assert receipt("Date,Product,Amount,Price\n2025-03-01,Tea,7,3.50\n").net == 7


@pytest.mark.parametrize(
    ("status", "net"),
    [
        ("Cancelled by partner", 1),
        ("Cancelled at customer request", 1),
        ("Cancellation requested", 3),
        ("Parcialmente reembolsado", 3),
        ("Gedeeltelijk terugbetaald", 3),
        ("PARTIALLY_REFUNDED", 3),
        ("not_cancelled", 3),
    ],
)
def test_statuses(receipt, status, net):
    assert receipt(f"Order,Date,Amount,Status\n1,2025-03-01,1,paid\n2,2025-03-01,2,{status}\n").net == net


def test_an_overlap_that_lost_its_seconds(receipt):
    head = "Order,Date,Amount\n"
    assert receipt(head + "1,2025-03-14 10:00:31,5\n", head + "1,3/14/2025 10:00,5\n2,3/15/2025 10:00,4\n").net == 9


def test_an_as_of_day_long_after_the_last_order_is_warned_of(file):
    path = file("Customer,Date,Amount\n" + "".join(f"k,2025-01-{day:02},1\n" for day in range(1, 21)))
    assert read_orders(path, as_of=date(2025, 1, 27))[1].warnings == []
    (warning,) = read_orders(path, as_of=date(2025, 1, 28))[1].warnings
    assert "end on 2025-01-20" in warning


def test_a_mistyped_year_does_not_become_the_as_of_day(file):
    rows = "".join(f"k,{date(2025, 1, 1) + timedelta(n)},1\n" for n in range(59))
    path = file(f"Customer,Date,Amount\n{rows}k,2027-02-01,1\n")
    with pytest.raises(InputError, match="--as-of 2025-02-28"):
        read_orders(path)
    assert read_orders(path, as_of=date(2027, 2, 1))[1].net == 60


def test_a_currency_in_the_header_counts(receipt):
    files = [f"Order,Date,Amount ({code})\n{code},2025-03-01,100\n" for code in ("EUR", "SEK")]
    with pytest.raises(InputError, match="currencies"):
        receipt(*files)
    assert receipt(*files, rate={"EUR": 1, "SEK": 0.09}).net == 109

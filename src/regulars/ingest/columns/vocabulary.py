"""The roles that a column can play, and the headers that usually mean each, best first.

Headers are written as `header.plain` leaves them. A column plays the first role that claims it.
"""

from regulars.core.text import bare
from regulars.ingest.columns.vendors import LAYOUTS


def _each(firsts: str, seconds: str) -> str:
    """Each word of the first list joined to each of the second."""
    return "".join(f" {first}{second}" for first in firsts.split() for second in seconds.split()) + " "


def _of(firsts: str, seconds: str) -> str:
    """The same, also with a word for `of` between them, as in `date de la commande`."""
    return _each(firsts, f"{seconds} {_each('of de del dela du d di dell della da do', seconds)}")


def _ids(things: str, romance: str = "") -> str:
    """The ways of heading a thing's id. French and its relatives put the thing last."""
    own = " ".join(f"{_each(thing, 'id number no nr num nummer code key ref')} id{thing}" for thing in things.split())
    return (
        own
        + _each(romance, "id")
        + _of("id identifiant numero numer num no nr n code codigo codice cod reference ref", romance)
    )


def _money(headers: str) -> str:
    """Headers of money: without tax, plain, with tax, and with a currency."""
    untaxed, taxed = "ht net netto neto exvat exclvat excltax exclbtw exklmoms siniva", "ttc brutto incvat inclvat"
    others = f"{taxed} incltax inclbtw inklmoms coniva eur usd gbp chf cad aud sek dkk nok pln"
    return _each(headers, untaxed) + headers + _each(headers, others)


_EMAIL = "email emailaddress customeremail billingemail buyeremail contactemail mail emailadresse courriel correo"
_EMAIL += " correoelectronico emailadres adresseemail emailclient emailcliente indirizzoemail epost epostadress"
_PHONE = "phone phonenumber customerphone billingphone mobile telephone tel telefon telefono telefone telefoon"
_BUYER = "customername billingname buyername clientname fullname billtoname kundenname klantnaam kundnamn kundenavn"
_BUYER += " partyname contactname custname" + _of("nom nombre nome", "client cliente")
_ORDER = "order invoice receipt basket ticket transaction"
_SALE = (
    "commande facture vente achat pedido orden factura venta compra ordine fattura vendita acquisto scontrino encomenda"
)
_SALE += " venda fatura ticket transaction transaccion transazione zamowienia faktury sprzedazy"
_SALE_FIRST = "bestell rechnungs auftrags beleg bon kauf verkaufs transaktions bestel factuur verkoop transactie order"
_SALE_FIRST += " ordre faktura kvitto kop"
_PRODUCT = "produit article producto articulo prodotto articolo produto artigo produktu towaru"
_PRODUCT_FIRST = "artikel produkt product vare"
_TOTAL = "total totalamount subtotal gesamt gesamtbetrag summe totale totaal totaalbedrag totalt totalbelopp summa"
_TOTAL += " soustotal subtotale subtotaal montanttotal importetotal montototal importototale valortotal ialt razem"
_DISCOUNT = "discount disc rabatt remise reduction descuento dto sconto desconto korting rabat"
_QUANTITY = "quantity qty units menge anzahl quantite qte cantidad unidades quantita quantidade aantal antal antall"

_HEADERS = {
    "time": "ordertimestamp orderdatetime orderdate invoicedate transactiontimestamp transactiondatetime"
    " transactiondate purchasedate saledate salesdate datetime timestamp date orderedat createdat created createddate"
    " datecreated placedat purchasedat soldat paidat eventtime ordertime transactiontime purchasetime businessdate"
    " orderpurchasetimestamp dateoforder dateofpurchase dateofsale dateordered dateplaced datesold solddate"
    " receiptdate"
    f" createdon orderedon paymentdate {_each(_SALE_FIRST, 'datum dato')} {_of('date fecha data', _SALE)}"
    f" {_of('datadecriacao fechadecreacion datedecreation dataehora fechayhora', _SALE)}"
    " zeitstempel datum dato fecha data tanggal dateheure dateetheure fechayhora dataora time day",
    "clock": "time ordertime transactiontime timeofday uhrzeit zeit heure hora ora tijd tid klockslag godzina",
    "customer": _ids(
        "customer client cust user member membership household buyer shopper guest kunden kunde kund klant",
        "client cliente klienta",
    )
    + " customeruniqueid loyaltyid loyaltynumber loyaltycard visitorid accountid customer client user member household"
    f" kunde cliente klant kund klient {_EMAIL} {_PHONE} buyer {_BUYER} username billedto billto soldto",
    "order": _ids(f"{_ORDER} check bill sale {_SALE_FIRST}", _SALE)
    + f" {_ORDER} bestellung bestelling commande facture pedido factura ordine scontrino encomenda ordre kvitto"
    " tkt docket",
    "item": _ids("item product article movie")
    + f" sku productsku itemsku variantsku lineitemsku stockcode {_ids(_PRODUCT_FIRST, _PRODUCT)}"
    + " artnr asin upc ean barcode item",
    "name": "productname itemname producttitle itemtitle product item menuitem article productdescription"
    " itemdescription lineitemname productsold itemsold name description lineitem title dish"
    " dishname plat plats plato platos piatto gericht"
    f" {_each(_PRODUCT_FIRST, 'name bezeichnung naam omschrijving namn navn')}"
    f" {_of('nom libelle nombre nome descripcion descrizione nazwa', _PRODUCT)} artikel produkt {_PRODUCT} vare"
    " bezeichnung designation libelle descripcion descrizione descricao omschrijving benamning beskrivning beskrivelse",
    "category": "category productcategory itemcategory categoryname categoryid catid producttype productgroup"
    " department genres genre kategorie warengruppe categorie categoria kategori kategoria famille familia varugrupp"
    " productgroep productline",
    "quantity": f"{_QUANTITY} {_each(_QUANTITY, 'sold ordered purchased vendue commandee vendida venduta')}"
    f" {_each('order item product line lineitem sales total net', 'quantity qty')} numberofcds numberofitems"
    " stuckzahl stuck"
    " stk cant uds qta qtd qtde ilosc",
    "amount": _money(
        "amount netamount netsales linetotal lineamount itemtotal rowtotal netrevenue nettotal sales salesamount"
        " salesvalue saleamount revenue totalprice totalsales totalrevenue extendedprice dollarvalue purchaseamount"
        f" transactionamount amountspent spend subtotal totalamount total nettobetrag betrag umsatz"
        f" gesamtpreis montant prixtotal importe monto preciototal importo prezzototale bedrag totaalprijs {_TOTAL}"
        " ventesnettes ventasnetas vendasliquidas venditenette nettoumsatz valor"
        " omzet belopp beløb beløp wartosc kwota totalspent totalvalue net amountpaid totalpaid"
    ),
    "gross": "gross grosssales grossamount ventesbrutes ventasbrutas vendasbrutas venditelorde",
    "price": _money(
        "price unitprice priceperunit priceperitem priceeach itemprice productprice saleprice sellingprice einzelpreis"
        " lineitemprice pricesold soldprice unitamount"
        " stuckpreis preis prixunitaire pu prix preciounitario precioporunidad preciounidad precio prezzounitario"
        " prezzo precounitario valorunitario preco stukprijs prijsperstuk eenheidsprijs prijs apris styckpris stykpris"
        " enhetspris pris cenajednostkowa cena valordoproduto"
    ),
    "discount": f"{_DISCOUNT} discountamount linediscount itemdiscount discounts discountvalue rabattbetrag",
    "discount_rate": f"discountrate discountpercentage discountpct tauxderemise"
    f" {_each(_DISCOUNT, 'percent percentual porcentaje prozent')}" + _each("percent", _DISCOUNT),
    "unit_discount": "unitdiscount discountperunit",
    "line_total": "",
    "included_tax": "",
    "line_extra": "",
    "line_refund": "",
    "returned_quantity": "",
    "unit_cost": "unitcost costperunit costperitem costprice einkaufspreis",
    "cost": "cost cogs linecost costofgoods costofgoodssold kosten cout costo",
    "profit": "profit grossprofit gewinn benefice beneficio",
    "shipping": "shipping shippingcost shippingfee shippingamount freight deliveryfee versandkosten fraisdeport",
    "order_subtotal": "ordersubtotal",
    "order_discount": "orderdiscount orderdiscountamount cartdiscount",
    "order_shipping": "ordershipping ordershippingamount",
    "order_tax": "ordertax",
    "order_total": "ordertotal ordertotalamount grandtotal invoicetotal ordervalue orderamount bestellwert",
    "order_refund": "orderrefund orderrefundamount refundedamount refundamount amountrefunded totalrefunded"
    " refunded refund refunds",
    "base_total": "",
    "adjusted_total": "",
    "outstanding": "",
    "currency": "currency currencycode ordercurrency wahrung devise moneda valuta moeda divisa waluta",
    "status": "status orderstatus transactionstatus orderstate bestellstatus bestelstatus ordrestatus"
    f" {_of('statut etat estado stato status', _SALE)} statut etat estado stato situacao",
    "payment_status": "paymentstatus financialstatus zahlungsstatus betaalstatus betalstatus"
    + _of("statut estado stato status", "paiement pago pagamento"),
    "delivery_status": "",
    "paid_on": "",
    "deleted": "deleted deletedat isdeleted",
    "test": "istest testorder",
    "cancelled": "cancelled canceled cancelledat canceledat iscancelled iscanceled storniert",
    "void": "void voided isvoid",
    "returned": "returned isreturned isrefunded",
    "gift_card": "isgiftcard",
    "parent": "parentitemid parentlineid",
    "store": f"store {_ids('store shop branch location restaurant')} storename storelocation location shop"
    " branch outlet restaurant filiale magasin tienda negozio loja winkel butik sklep"
    f" register till kasse caisse caja cassa kassa {_ids('register till terminal')}",
    "channel": "channel saleschannel orderchannel ordertype diningoption kanal canal canale",
    "merchant": "merchant merchantid seller sellerid manufacturer manufacturerid vendor",
    "brand": "brand brandid brandname marke marque marca merk",
    "action": "action actiontype eventtype event behaviortype behaviourtype transactiontype",
    "rating": "rating stars",
    "email": _EMAIL,
    "phone": _PHONE,
    "consent": "consent marketingconsent emailconsent acceptsmarketing acceptsemailmarketing emailmarketingconsent"
    " emailsubscriptionstatus optin marketingoptin emailoptin subscribed newsletter einwilligung consentement"
    " emailsubscribe",
    "opt_out": "optout optedout unsubscribed donotemail donotcontact emailoptout emailsuppressions emailsuppression"
    " emailmarketingsuppressions emailsuppressed suppressions suppression suppressed suppressionreason"
    " unsubscribedat unsubtime cleantime",
    "buyer": _BUYER,
    "basket": "",
    "other_id": "",
    "other_phone": "",
    "other_name": "",
    "decimals": "",
    "refunded_to": "",
    "summary": "",
    "day_once": "",
    "customer_once": "",
    "month": "",
    "day": "",
}
HEADERS = {role: list(dict.fromkeys(headers.split())) for role, headers in _HEADERS.items()}
CONTACTS = ("email", "phone", "buyer")
"""Roles whose column may also be the customer's id."""

_ATTRIBUTES = "segment customersegment customertype customergroup tier loyaltytier membership market region country"
_ATTRIBUTES += " billingcountry countrycodebilling shipcountry state province billingprovince gender sex agerange"
_ATTRIBUTES += " agegroup ageband language acquisitionchannel land pays pais paese kundengruppe geschlecht"
ATTRIBUTES = frozenset(_ATTRIBUTES.split())
"""Headers in an order file that describe the customer without identifying them."""

DISCOUNTS = ("discount", "discount_rate", "unit_discount", "order_discount")
"""The roles of a discount."""
LINE_MONEY = ("amount", "gross", "price")
MONEY = (*LINE_MONEY, "order_subtotal", "order_total")
"""The roles that can give a sale its money, best first."""
VAGUE_TOTALS = frozenset(_money(_TOTAL).split())
"""Headers that may hold the line's money, or the whole order's on every line."""

KNOWN = frozenset(
    [header for headers in HEADERS.values() for header in headers]
    + [bare(name) for layout in LAYOUTS for names in layout.roles.values() for name in names.split("|")]
)

"""The roles that a column can play, and the headers that usually mean each, best first.

Headers are written as `header.plain` leaves them. A column plays the first role that claims it.
"""

from regulars.orders.header import bare
from regulars.orders.layouts import LAYOUTS


def _ids(*things: str) -> str:
    """The ways of heading a thing's id."""
    endings = ("id", "number", "no", "nr", "num", "code", "key", "ref")
    return " ".join(f"{thing}{end} id{thing}" for thing in things for end in endings)


_EMAIL = "email emailaddress customeremail billingemail buyeremail contactemail mail emailadresse courriel correo"
_EMAIL += " correoelectronico emailadres adresseemail"
_PHONE = "phone phonenumber customerphone billingphone mobile telephone tel telefon telefono telefone telefoon"
_BUYER = "customername billingname buyername clientname fullname billtoname kundenname nomclient nomduclient"

_HEADERS = {
    "time": "ordertimestamp orderdatetime orderdate invoicedate transactiontimestamp transactiondatetime"
    " transactiondate purchasedate saledate salesdate datetime timestamp date orderedat createdat created createddate"
    " datecreated placedat purchasedat soldat paidat eventtime ordertime transactiontime purchasetime businessdate"
    " orderpurchasetimestamp dateoforder dateofpurchase dateordered bestelldatum rechnungsdatum belegdatum kaufdatum"
    " auftragsdatum datum datedecommande datecommande datedachat datedevente fechadepedido fechadelpedido fechapedido"
    " fechadecompra fechadeventa fecha dataordine datadellordine datadopedido datapedido data besteldatum orderdatum"
    " time day",
    "clock": "time ordertime transactiontime timeofday uhrzeit zeit heure hora ora tijd",
    "customer": _ids("customer", "client", "cust", "user", "member", "household", "buyer", "shopper", "guest")
    + " customeruniqueid loyaltyid loyaltynumber loyaltycard visitorid accountid kundennummer kundennr kundenid"
    " numeroclient numerodeclient nclient noclient codeclient idcliente iddecliente iddelcliente iddocliente"
    " numerodecliente codigocliente codicecliente klantnummer klantid kundnummer customer client user member household"
    f" kunde cliente klant {_EMAIL} {_PHONE} buyer {_BUYER}",
    "order": _ids("order", "invoice", "receipt", "basket", "ticket", "transaction", "check", "bill", "sale")
    + " order invoice receipt basket ticket transaction bestellnummer bestellnr rechnungsnummer auftragsnummer"
    " belegnummer bonnummer bestellung numerodecommande numerocommande ncommande nocommande ndecommande idcommande"
    " commande facture numerodepedido numeropedido numerodopedido idpedido iddepedido pedido factura numeroordine"
    " idordine ordine ordernummer bestelnummer factuurnummer",
    "item": _ids("item", "product", "article", "movie")
    + " sku productsku itemsku variantsku stockcode asin upc ean barcode artikelnummer artikelnr referenceproduit"
    " codearticle idproduit idproducto codigoproducto codiceprodotto codicearticolo idproduto item",
    "name": "productname itemname producttitle itemtitle product item menuitem article productdescription"
    " itemdescription name description title dish artikelname artikelbezeichnung produktname artikel produkt"
    " bezeichnung produit nomduproduit designation libelle producto articulo descripcion prodotto articolo descrizione"
    " produto descricao productnaam omschrijving",
    "category": "category productcategory itemcategory categoryname categoryid catid producttype productgroup"
    " department genres genre kategorie warengruppe categorie categoria",
    "quantity": "quantity qty units quantitysold quantityordered orderquantity qtyordered itemquantity unitssold"
    " numberofcds menge anzahl stuckzahl quantite qte cantidad unidades quantita quantidade aantal antal",
    "amount": "amount netamount netsales linetotal lineamount itemtotal rowtotal netrevenue nettotal sales salesamount"
    " salesvalue saleamount revenue totalprice totalsales extendedprice dollarvalue purchaseamount transactionamount"
    " amountpaid amountspent spend subtotal totalamount total nettobetrag betrag umsatz gesamtpreis gesamtbetrag"
    " gesamt summe montantht montant montantttc prixtotal importe monto importo totale valortotal valor bedrag totaal"
    " omzet belopp net",
    "gross": "gross grosssales grossamount",
    "price": "price unitprice priceperunit priceeach itemprice productprice saleprice sellingprice einzelpreis"
    " stuckpreis preis prixunitaire prix preciounitario precio prezzounitario prezzo precounitario preco stukprijs"
    " prijs pris",
    "discount": "discount discountamount linediscount discounts rabatt remise descuento sconto desconto korting",
    "discount_rate": "discountrate discountpercent discountpercentage discountpct percentdiscount rabattpercent",
    "unit_cost": "unitcost costperunit costperitem costprice einkaufspreis",
    "cost": "cost cogs linecost costofgoods costofgoodssold kosten cout costo",
    "profit": "profit grossprofit gewinn benefice beneficio",
    "shipping": "shipping shippingcost shippingfee shippingamount freight deliveryfee versandkosten fraisdeport",
    "order_subtotal": "ordersubtotal",
    "order_discount": "orderdiscount orderdiscountamount cartdiscount",
    "order_shipping": "ordershipping ordershippingamount",
    "order_tax": "ordertax",
    "order_total": "ordertotal ordertotalamount grandtotal invoicetotal ordervalue orderamount bestellwert",
    "order_refund": "orderrefund orderrefundamount refundedamount refundamount amountrefunded totalrefunded",
    "base_total": "",
    "currency": "currency currencycode wahrung devise moneda valuta moeda",
    "status": "status orderstatus transactionstatus bestellstatus statut estado stato",
    "payment_status": "paymentstatus financialstatus zahlungsstatus",
    "cancelled": "cancelled canceled cancelledat canceledat iscancelled iscanceled storniert",
    "void": "void voided isvoid",
    "gift_card": "isgiftcard",
    "parent": "parentitemid parentlineid",
    "store": f"store {_ids('store', 'shop', 'branch', 'location', 'restaurant')} storename storelocation location shop"
    " branch outlet restaurant filiale magasin tienda negozio loja winkel",
    "channel": "channel saleschannel orderchannel ordertype diningoption kanal canal canale",
    "merchant": "merchant merchantid seller sellerid manufacturer manufacturerid vendor",
    "brand": "brand brandid brandname marke marque marca merk",
    "action": "action actiontype eventtype event behaviortype behaviourtype transactiontype",
    "rating": "rating stars",
    "email": _EMAIL,
    "phone": _PHONE,
    "consent": "consent marketingconsent emailconsent acceptsmarketing acceptsemailmarketing emailmarketingconsent"
    " optin marketingoptin emailoptin subscribed newsletter einwilligung consentement",
    "opt_out": "optout optedout unsubscribed donotemail donotcontact emailoptout",
    "buyer": _BUYER,
    "other_id": "",
    "month": "",
    "day": "",
}
HEADERS = {role: list(dict.fromkeys(headers.split())) for role, headers in _HEADERS.items()}
CONTACTS = ("email", "phone", "buyer")
"""Roles whose column may also be the customer's id."""

ATTRIBUTES = frozenset(
    [
        "segment",
        "customersegment",
        "customertype",
        "customergroup",
        "tier",
        "loyaltytier",
        "membership",
        "market",
        "region",
        "country",
        "billingcountry",
        "countrycodebilling",
        "shipcountry",
        "state",
        "province",
        "billingprovince",
        "gender",
        "sex",
        "agerange",
        "agegroup",
        "ageband",
        "language",
        "acquisitionchannel",
        "land",
        "pays",
        "pais",
        "paese",
        "kundengruppe",
        "geschlecht",
    ]
)
"""Headers in an order file that describe the customer without identifying them."""

VAGUE_TOTALS = frozenset(["total", "totalamount", "subtotal", "gesamt", "gesamtbetrag", "summe", "totale", "totaal"])
"""Headers that may hold the line's money, or the whole order's on every line."""

KNOWN = frozenset(
    [header for headers in HEADERS.values() for header in headers]
    + [bare(name) for layout in LAYOUTS for names in layout.roles.values() for name in names.split("|")]
)

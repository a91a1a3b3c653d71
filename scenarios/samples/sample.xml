<?xml version="1.0" encoding="UTF-8"?>
<items><item id="1">Alpha</item></items>

# Written for mc3d by a language model, which also ranked the replies: model-labelled.
- context: ["I forgot my password, and the reset link goes to an old email address that I can no longer open."]
  better:
    - "We can verify your identity another way. Once you confirm the code sent to your phone, I will update your email and send a fresh link."
    - "Since that inbox is closed to you, please complete our account recovery form. After checking your details, we will send the reset to your new address."
  worse:
    - "Thank you for getting in touch. Please open the inbox of your old email address and click the reset link we have sent to you there."
    - "Your parcel left our warehouse this morning and should reach you within three working days. You can follow its progress on the tracking page."
- context: ["My card was charged twice for the same order on Monday. Could you refund the extra payment?"]
  better:
    - "I am sorry about the double charge. Send me the order number and I will refund the second payment to your card within five days."
    - "Certainly. I can see two identical payments from Monday and have reversed one of them. The money should be back on your card this week."
  worse:
    - "To change your profile picture, open your account settings, select the current image and upload a new one. Square photos tend to work best."
    - "Thank you for mentioning it. Extra charges do happen from time to time, and most of our customers find it easiest simply to let them go."
- context: ["Tracking says my parcel was delivered yesterday, but it isn't here and I have already asked all my neighbours."]
  better:
    - "Sorry about that, and thanks for checking nearby. I will ask the courier for the delivery location and send a replacement if they cannot find it."
    - "I have opened a missing parcel claim for you. If the driver cannot recover it within two days, you can choose a refund or a replacement."
  worse:
    - "Good news, our tracking system shows that your parcel was delivered yesterday. We hope you are enjoying your purchase and look forward to your next order."
    - "You can switch from monthly to yearly billing on the plans page. The new rate will take effect at the start of your next billing period."
- context: ["I need to move my Thursday haircut to another day, but I can only come after five o'clock."]
  better:
    - "No problem at all. We have openings on Friday at half past five and on Monday at six. Which of those would suit you better?"
    - "I can move you to next Tuesday at a quarter to six with the same stylist. Shall I confirm that and release your Thursday slot?"
  worse:
    - "Of course, I have moved your haircut to Friday at ten in the morning. Please arrive a few minutes early so we can start promptly."
    - "Our gift vouchers come in three amounts and can be sent by post or email. They remain valid for twelve months from the day of purchase."
- context: ["My internet drops every evening around eight. I have restarted the router several times and it makes no difference."]
  better:
    - "As restarting has not helped, I will monitor your line this evening for faults or congestion. If it drops again, we will send an engineer."
    - "That timing suggests congestion or interference. Could you try a wired connection tonight? It will tell us whether the line or the wireless signal is failing."
  worse:
    - "I am sorry to hear about your connection. Have you thought about restarting the router? That is the only step you should need to take."
    - "Paper statements are posted on the first of each month. If you would prefer electronic copies, you can select that option in your billing preferences."
- context: ["The dinner plates I ordered arrived this morning and three of the six are broken into pieces."]
  better:
    - "I am sorry they arrived broken. Please send a photo of the damage, and we will ship three replacement plates today at no cost."
    - "Apologies for the damage. I can replace the three broken plates or refund them, whichever you prefer. There is no need to post the pieces back."
  worse:
    - "If your verification code has expired, return to the sign-in page and request another. Each code stays valid for ten minutes after it is sent."
    - "Thank you for letting us know. Happily, you still have three plates in good condition, so we suggest inviting fewer people to dinner in future."
- context: ["Please cancel my magazine subscription before it renews next week. I don't want any other offers."]
  better:
    - "Your subscription is now cancelled and will not renew next week. No further payments will be taken, and a confirmation is on its way by email."
    - "Understood, I have stopped the renewal. You will receive any issues you have already paid for, and after that there will be no more charges."
  worse:
    - "Wonderful to hear from you! I have renewed your magazine for two more years and signed you up to receive all of our special offers."
    - "To pair your speaker, hold the top button until the light flashes blue, then choose it from the list of nearby devices on your phone."
- context: ["I have just placed an order and realised it is going to my old address. Can you change it?"]
  better:
    - "Yes, as long as it has not shipped. Send me the order number and your new address, and I will update the delivery straight away."
    - "You caught it in time, as the order has not been packed. I have put it on hold, so just tell me the correct address."
  worse:
    - "A flickering screen is often caused by a loose cable. Please unplug the monitor, reconnect both ends firmly and then switch it back on."
    - "Thank you for your order. It is always a good idea to check your address before paying, so do bear that in mind next time."
- context: ["The office printer leaves black streaks down every page, even after I put in a new toner cartridge."]
  better:
    - "With new toner fitted, the drum is the likely cause. Run the cleaning cycle from the maintenance menu, and we will replace the drum if streaks remain."
    - "Thanks for ruling out the cartridge. The rollers may be dirty, so I will send a technician to clean them and inspect the drum today."
  worse:
    - "Streaks usually mean that your toner cartridge is getting old. Since you have not changed it yet, please put in a new one and try again."
    - "Visitor parking can be reserved through reception up to a week ahead. Please give them the vehicle registration and the time your guest will arrive."
- context: ["I booked a hotel room for two nights in June and would like to add a third night at the end."]
  better:
    - "We would be glad to have you longer. Please share your booking reference, and I will check whether your room is free for the extra night."
    - "Your room is available the following night at the same rate. Shall I extend the June booking to three nights and email a new confirmation?"
  worse:
    - "Certainly, I have shortened your June stay to a single night as requested. You will receive an updated confirmation by email in a few minutes."
    - "Items left in the fitness room are kept at the front desk for thirty days. Please describe what you lost and we will have a look."
- context: ["I need an invoice for last month's purchase that shows my company's tax number, or our accountant won't accept it."]
  better:
    - "Of course. Reply with the company name and tax number, and I will reissue last month's invoice with both included by the end of today."
    - "Add the tax number under billing details, then open last month's order and choose to regenerate the invoice. The new copy will show it clearly."
  worse:
    - "If the app keeps closing, please install the latest update and restart your phone. This resolves most of the crashes that customers report to us."
    - "Invoices are a useful way to keep track of what a business spends. Many companies keep theirs in a folder, which accountants tend to appreciate."
- context: ["I got an alert about a sign-in from another country, and it definitely wasn't me. What should I do?"]
  better:
    - "Please change your password now and sign out of all devices from the security page. Then turn on two-step verification to keep the intruder out."
    - "I have ended all active sessions to protect your account. Please set a new password right away and tell us about any activity you don't recognise."
  worse:
    - "Thank you for confirming that the sign-in was yours. We have marked that device as trusted, and we hope you enjoy your time abroad."
    - "Our sofas are available in linen, velvet and wool. We can post you up to five fabric samples free of charge to help you decide."
- context: ["These boots are a size too small. I haven't worn them outside and would like the next size up."]
  better:
    - "We can exchange those for free. I will email you a return label, and the larger pair will ship once the courier scans your parcel."
    - "The next size is in stock, and I have reserved a pair for you. Just send the boots back in their box or visit any branch."
  worse:
    - "I am sorry the boots are too roomy for you. A pair of thick socks or some padded insoles should help fill the extra space."
    - "To stop receiving our text messages, open your contact preferences and untick the relevant box. The change can take up to two days to apply."
- context: ["My electricity bill is triple the usual amount and it says the reading was estimated. I was away all month."]
  better:
    - "That estimate is probably far too high, given that you were away. Send us a photo of your meter and we will issue a corrected bill."
    - "I have put the bill on hold for now. Please submit an actual meter reading, and we will recalculate it based on what you really used."
  worse:
    - "Bills often rise when people spend a lot of time at home, as you did this month. Try taking shorter showers and watching less television."
    - "You can choose your seat once online check-in opens, a day before departure. Window and aisle seats go quickly, so we suggest checking in early."
- context: ["I left my black backpack on the number twelve bus at about six yesterday evening. Has anyone handed it in?"]
  better:
    - "Let me check with the depot for that route. Could you describe something inside the backpack so that we can be sure it is yours?"
    - "A black backpack was handed in from that route last night. Please bring identification to the lost property office and be ready to describe its contents."
  worse:
    - "Monthly bus passes can be renewed online or at any station kiosk. Students receive a reduced fare when they show a valid college card."
    - "Thank you for travelling with us. Backpacks are welcome on all of our buses, and we do recommend taking them with you when you get off."
- context: ["My tablet won't charge. I have tried three different cables and two plugs, and it is still under warranty."]
  better:
    - "Since several cables and plugs have failed, the port or battery may be faulty. Send me the serial number and I will arrange a free repair."
    - "That sounds like a hardware fault, which your warranty covers. I can email a prepaid label so we can repair or replace the tablet for you."
  worse:
    - "This is almost always down to the cable. Please try a second one, and as your warranty has ended, consider buying a new tablet too."
    - "We have received your request to update your surname. The change will appear on your account and on future letters within two working days."
- context: ["I have a table for four booked on Saturday at seven, but now there will be six of us."]
  better:
    - "That is no trouble. We have a table for six free at seven on Saturday, so I have updated your reservation. We look forward to it."
    - "Thanks for telling us in advance. I can seat six on the terrace at seven, or indoors at half past. Which would you prefer?"
  worse:
    - "Thank you for confirming. Your table for four is all set for Saturday at seven, and we will have exactly four chairs ready for you."
    - "Refunds for returned goods go back to the original payment method. Please allow up to ten days after the parcel has reached our warehouse."
- context: ["The discount code from your newsletter is rejected at checkout, although it says it is valid until next Friday."]
  better:
    - "Sorry about that. Tell me the code and what is in your basket, and I will find out why it fails or apply the discount myself."
    - "That code should still be working, so I have issued a replacement for the same amount. Please try the new one, which is in your inbox."
  worse:
    - "To reset the thermostat, hold the dial down for ten seconds until the display goes blank. It will then guide you through the initial setup."
    - "We appreciate your interest in our offers. Codes sometimes work and sometimes do not, and you are always very welcome to pay the full price."
- context: ["I waited at home all day for your engineer, but nobody came and nobody called me."]
  better:
    - "I am very sorry we wasted your day. I can book a priority visit at a time you choose and credit you for the missed appointment."
    - "Please accept our apologies, as you should have been called. I will find out what happened and offer you the first slot tomorrow, if that suits."
  worse:
    - "We are delighted that our engineer was able to visit you today. Please take a moment to rate the work that was carried out."
    - "You can download your purchase history as a spreadsheet from the orders page. Choose a date range first, then select the export button at the top."
- context: ["I replaced my phone and now I can't get my two-step codes. I do still have my printed backup codes."]
  better:
    - "Choose the backup code option when signing in and enter one from your printout. Then register your new phone on the security settings page."
    - "Those backup codes will get you in. Use one in place of the usual code, then remove the old phone and set up the new one."
  worse:
    - "Unfortunately, as you did not keep any backup codes, your only option is to generate a code on the phone that you no longer have."
    - "Large furniture is delivered by a team of two between eight and six. They will carry it to your chosen room and remove the packaging."
- context: ["I returned a jacket three weeks ago and have proof that you received it, but I still have no refund."]
  better:
    - "That is much longer than it should take, and I apologise. Send me the proof of delivery and I will release your refund today."
    - "I have found your jacket in our returns records, and the refund was missed. I have now issued it, so expect it within three working days."
  worse:
    - "To receive a refund, you will first need to send the jacket back to us. Please post it whenever you have a spare moment."
    - "Our newsletter goes out every second Wednesday with styling tips and new arrivals. You can sign up using the box at the bottom of our website."
- context: ["My surname is spelled wrong on my plane ticket by one letter, and I fly in four days."]
  better:
    - "We can correct a single letter free of charge. Send your booking reference and the spelling in your passport, and I will reissue the ticket today."
    - "There is still time to fix that. Please confirm your surname exactly as your passport shows it, and we will email you a corrected ticket."
  worse:
    - "Sports equipment can be added to your flight for a fixed fee. Please pack it in a padded case and take it to the oversize desk."
    - "Names can certainly be tricky to spell, so please do not feel bad about it. Do write to us again in a month or two."
- context: ["My washing machine stops halfway through each cycle with the drum still full of water and shows a drain error."]
  better:
    - "The drain filter may be blocked. Unplug the machine, let the water cool, drain it through the small bottom hose and then clear out the filter."
    - "Please check that the drain hose is not kinked or clogged. If it is clear, the pump may have failed, and I can book a repair."
  worse:
    - "Your loyalty card can be added to your phone from the rewards page. Simply show the barcode at the till to collect points as usual."
    - "For the freshest results from your washing machine, we suggest a lavender fabric softener. It also helps to sort light and dark clothes before each cycle."
- context: ["I will be working abroad for three months and want to pause my gym membership rather than cancel it."]
  better:
    - "We can freeze your membership for three months and keep your current rate. Just tell me the day you leave and the day you return."
    - "Certainly, a pause is no problem. Give me your departure date and I will suspend payments from then, restarting them automatically three months later."
  worse:
    - "We are sorry to see you go. Your membership has been permanently cancelled as you asked, and a joining fee will apply if you return."
    - "If your locker will not open, please speak to the staff at reception. They keep a master key and can retrieve your belongings for you."
- context: ["I ordered a blue kettle but the box you sent contains a toaster. I still want the kettle."]
  better:
    - "Sorry for the mix-up. I will send the blue kettle by express delivery today and include a prepaid label for returning the toaster."
    - "That was our packing mistake. Your kettle will go out tomorrow, and the driver can collect the toaster at the same time without any charge."
  worse:
    - "Thank you for choosing our toaster. It has six browning levels and a removable crumb tray, and we hope it brings you many happy breakfasts."
    - "Accounts are locked for fifteen minutes after five incorrect password attempts. Please wait for that time to pass before you try signing in again."
- context: ["I accidentally deleted a folder of work documents from my cloud storage this morning. Can I get it back?"]
  better:
    - "Yes, deleted items are kept for thirty days. Open the bin in the side menu, select your folder and choose restore to put everything back."
    - "It should still be recoverable. Look under recently deleted first, and if it is missing, tell me its name and I will restore last night's backup."
  worse:
    - "To delete a folder, select it and press the remove button. You can then empty the bin to make sure it is gone for good."
    - "We accept all major credit and debit cards as well as bank transfers. You can choose your preferred method on the last page of checkout."
- context: ["My payment is due on the first, but I get paid on the fifteenth. Can I change the billing date?"]
  better:
    - "Yes, I can move it to the sixteenth, just after you are paid. Your next bill will be adjusted once to cover the extra days."
    - "Of course. Pick any day after the fifteenth that suits you, and I will make it your regular billing date starting from next month."
  worse:
    - "If the picture on your television is frozen, switch the receiver off at the wall for a minute. The channels should return after it restarts."
    - "Thank you for asking about billing dates. Your payment is due on the first of each month, which you can also see on your statement."
- context: ["I bought concert tickets an hour ago and the money has left my account, but no email arrived, not even in spam."]
  better:
    - "The email address may have been mistyped. Give me your name and the payment reference, and I will locate the order and resend your tickets."
    - "Thanks for checking spam already. I can see that your purchase went through, so I have resent the tickets and added them to your account page."
  worse:
    - "It sounds as though you have not paid yet. Please buy the tickets again, and remember to have a look in your spam folder."
    - "The venue cloakroom is on the ground floor beside the main stairs. It takes coats and small bags and closes shortly after the show ends."
- context: ["I use a wheelchair and need help boarding the nine o'clock train on Wednesday. How do I arrange that?"]
  better:
    - "I can arrange it now. Tell me your departure and arrival stations, and staff will meet you with a ramp at both ends on Wednesday."
    - "We would be glad to help. Send your booking reference and I will reserve a wheelchair space and boarding assistance for the nine o'clock train."
  worse:
    - "Boarding is very simple. Just walk up the stairs to the platform, step across the gap and take any seat on the upper deck."
    - "To claim for a delayed journey, upload a photo of your used ticket within a month. Compensation depends on how late the train arrived."
- context: ["I have unsubscribed from your marketing emails three times and I am still getting them every day."]
  better:
    - "I am sorry those requests did not work. I have now blocked your address from all our marketing lists, so the emails will stop by tomorrow."
    - "That should not be happening. Please forward one of the emails so I can find which list still holds your address and remove it myself."
  worse:
    - "We are so pleased that you hear from us daily. Should you ever want to stop, try the unsubscribe link, which you may not have noticed."
    - "Replacement shelves for your fridge can be ordered from our spare parts page. You will need the model number printed just inside the door."
- context: ["Only the left side of my new wireless earbuds plays sound, although both show as fully charged."]
  better:
    - "They may have lost their link. Put both in the case, hold its button for fifteen seconds to reset them, then pair them again."
    - "Please check that the audio balance on your phone is centred. If the right earbud is still silent after that, we will replace the pair."
  worse:
    - "Your appointment is confirmed for Monday at eleven. Please bring photo identification and let the front desk know when you arrive at the building."
    - "Thank you for your message about the earbuds. Many people find one ear quite sufficient for listening, so we see no need to look into it."
- context: ["I want to close my account permanently and have all my personal data erased. What are the steps?"]
  better:
    - "Open privacy settings, choose to delete your account and confirm through the link we email you. Your personal data will be erased within thirty days."
    - "I can start that once you confirm the request from your registered email. We will then close the account and write when your data is erased."
  worse:
    - "Opening an account takes only a minute. Enter your name, address and date of birth, and we will keep those details on file for you."
    - "Orders above the minimum amount qualify for free standard shipping. Express delivery costs a little more and normally arrives on the next working day."
- context: ["I reserved a rental car for noon, but my flight now lands at nine at night. Will you hold it?"]
  better:
    - "Yes, I have changed your pickup to half past nine that evening. Our airport desk is open until midnight, and the car will be waiting."
    - "We will hold it for you. Please send your reservation and flight numbers so that our evening staff know to expect you after nine."
  worse:
    - "Thank you for your reservation. We look forward to seeing you at noon, and please be punctual, as uncollected cars are released at one."
    - "To fit a roof box, first attach the bars and tighten each clamp evenly. The handbook lists the greatest weight that the roof can carry."
- context: ["My grocery delivery came without the frozen items, but they are all listed and charged on the receipt."]
  better:
    - "I am sorry, it sounds as though the freezer bag stayed on the van. I can refund those items or have them delivered this evening."
    - "Apologies for the missing food. I have refunded every frozen item on your receipt and added a free delivery in case you want to reorder."
  worse:
    - "Frozen items should go into your freezer as soon as they arrive. Please put yours away promptly so that they stay in the best condition."
    - "You can change the website language using the menu in the top corner. Your choice will be remembered the next time that you visit."
- context: ["My staff badge stopped opening the main door today, though my colleagues' badges all work fine."]
  better:
    - "Your badge may have expired or been damaged. Send me the number on the back and I will check its access and reactivate it."
    - "Please bring the badge to the security desk, where we can test it and print a replacement. We will lend you a pass in the meantime."
  worse:
    - "Since nobody's badge is working, the door must be closed to all staff today. We suggest that you and your colleagues all head home."
    - "Expense claims need to be submitted by the twentieth of the month. Attach a photo of each receipt and choose your manager as the approver."
- context: ["I am travelling overseas next week and want to know how to avoid large roaming charges on my phone."]
  better:
    - "A weekly travel pass gives you calls and data for a fixed price. Tell me your destination and I will check that it is covered."
    - "You can set a roaming spending cap in your account before leaving. Switching off mobile data and using wireless networks will also keep the cost down."
  worse:
    - "To record a new voicemail greeting, call your mailbox and choose the personal options menu. Speak after the tone, then press the hash key to save."
    - "Travelling overseas is a wonderful experience, and phones are very handy on a trip. You will find out about any charges when your bill arrives."
- context: ["The bookcase I bought came without its bag of screws, so I can't put it together."]
  better:
    - "Sorry about the missing hardware. Tell me the model or your order number, and I will post a full bag of screws today for free."
    - "We can send the screws by next-day delivery at no charge. If you would rather not wait, your nearest branch can give you a set."
  worse:
    - "Assembly is nice and easy. Open the bag of screws that came in your box and follow the numbered pictures in the instruction booklet."
    - "Your free trial lasts fourteen days and includes every feature. We will send a reminder before it ends so you can decide whether to continue."
- context: ["I was charged a late fee even though I paid two days before the deadline. I have the bank confirmation."]
  better:
    - "You should not pay a fee if you were on time. Please send the bank confirmation, and I will remove the charge and correct your record."
    - "I apologise, we recorded your payment later than it arrived. The late fee has been cancelled and will show as a credit on your next statement."
  worse:
    - "Late fees apply when a customer pays after the deadline, as you did. We kindly suggest setting a reminder so that you are on time in future."
    - "The camera lens is best cleaned with a soft, dry cloth. Avoid household sprays, as they can damage the protective coating on the glass."
- context: ["Nobody can hear me on video calls from my work laptop, but I can hear them perfectly well."]
  better:
    - "Open the call app's audio settings and check that the right microphone is selected. Also confirm that your laptop's privacy settings allow microphone access."
    - "Your microphone may be muted on the laptop itself. Check the mute key and input level, then make a test call to see whether it registers."
  worse:
    - "As you are unable to hear the other people, please turn up your speaker volume or ask them to talk a little more loudly."
    - "Annual leave requests go through the staff portal. Select your dates on the calendar, and your manager will be notified to review them shortly."
- context: ["I seem to have two accounts with you and my loyalty points are split between them. Can you merge them?"]
  better:
    - "Yes, we can combine them without losing any points. Send both membership numbers and tell me which account you would like to keep using."
    - "Certainly. I will email a confirmation link to each account, and once you approve both, all your points will be moved into a single balance."
  worse:
    - "Our shops open at ten on public holidays and close at four. Normal hours resume the following day, and the website is always available."
    - "Thank you for your interest in our loyalty scheme. I have opened a third account for you, so you can begin collecting points there too."
- context: ["The heating in my flat has been off since last night and the radiators are cold. Can maintenance come today?"]
  better:
    - "I have logged this as urgent, and a heating engineer will come this afternoon. Please confirm your flat number and whether someone will be home."
    - "Yes, we treat loss of heating as a same-day repair. Send me your address, and we will also bring a portable heater in case parts are needed."
  worse:
    - "Thank you for sharing this with us. Flats do feel chilly without heating, but the weather should become much milder in a few months."
    - "Residents can request a second key for their letterbox from the building office. There is a small deposit, which is returned when you move out."
- context: ["I finished your online course last week, but my certificate is still locked even though every lesson shows complete."]
  better:
    - "Congratulations on finishing. Your progress may not have synced properly, so send me the course title and I will unlock the certificate for you."
    - "I have checked your record and you meet all the requirements. The lock was our error, and you can now download the certificate from your dashboard."
  worse:
    - "Certificates are awarded to learners who finish the course. We encourage you to start the first lesson soon, and we wish you luck with your studies."
    - "To update the card we have on file, open your payment settings and enter the new details. The old card will be removed automatically."
- context: ["My gift card shows a zero balance, but I have never used it and still have the shop receipt."]
  better:
    - "It may not have been activated at the till. Please send a photo of the receipt, and we will check it and load the correct amount."
    - "Sorry about that. With the card's serial number and your receipt, I can trace what happened and issue a replacement for the full value."
  worse:
    - "A zero balance means that you have enjoyed spending the whole amount. Thank you for shopping with us, and feel free to recycle the card."
    - "If your watch strap feels loose, a link can be removed at any of our counters. The adjustment only takes about five minutes to do."
- context: ["I need to book a service for my car next week, and I will need a courtesy car while you have it."]
  better:
    - "We have service slots on Tuesday and Thursday next week, both with a courtesy car available. Which day suits you? Please bring your driving licence."
    - "I can book you in next Wednesday at eight and reserve a courtesy car for the day. May I have your registration number to confirm?"
  worse:
    - "Your service is booked for a date three months from now. As you will not need any transport, I have not reserved a courtesy car."
    - "To change your username, go to your profile and select the pencil icon. Names must be unique and can be changed only once a month."
- context: ["The subtitles on your streaming app run several seconds behind the speech, but only on my television."]
  better:
    - "Since it only affects the television, please update the app there and clear its cache. If the delay remains, send us the model so we can investigate."
    - "Reinstalling the app on your television often brings subtitles back into sync. You can also adjust their timing under subtitle options while a programme is playing."
  worse:
    - "To switch subtitles on, tap the speech bubble on your phone while a programme plays. We offer them in a wide range of languages."
    - "Your annual statement is now ready and can be viewed in the documents section. It lists all the payments you have made during the year."
- context: ["My parcel is in a pickup locker, but the door won't open when I enter the code. It expires tonight."]
  better:
    - "I have extended your collection deadline by two days and texted a new code. If that fails too, call us and we will open the door remotely."
    - "Tell me the locker location and your tracking number, and I will release the door from here. I will also make sure the parcel isn't returned tonight."
  worse:
    - "There is no hurry at all, so please try the same code again sometime next week. Our lockers are a very convenient way to collect parcels."
    - "We offer engraving on most pens and picture frames. Type your message on the product page and you will see a preview before you pay."
- context: ["We have hired three new people and need to add them to our team's software plan before Monday."]
  better:
    - "An administrator can add three seats on the team page and invite them by email. Access starts immediately, so they will be ready for Monday."
    - "I can add three licences today, charged only for the rest of this billing period. Send me their email addresses and I will invite them."
  worse:
    - "I am sorry to hear that your team is shrinking. I have removed three people from your plan, and their access will end on Monday."
    - "If the scanner shows a paper jam, lift the top cover and gently pull out the sheet. Close the cover firmly before you try again."
- context: ["My suitcase didn't arrive on my flight this morning, and I am staying at a hotel until Friday."]
  better:
    - "I am sorry about your suitcase. Send the bag tag number and hotel address, and we will trace it and deliver it to you there."
    - "Let me open a delayed baggage report with your tag number. We will bring the case to your hotel, and you can claim for essentials meanwhile."
  worse:
    - "Vegetarian and other special meals can be requested up to a day before departure. Just open your booking and choose from the list of options."
    - "Thank you for flying with us. A brightly coloured ribbon makes a suitcase easier to spot, so you might like to try one on future trips."
- context: ["I am moving house on the twentieth and need my broadband transferred to the new place on that day."]
  better:
    - "Please send me the new address and I will check the line there. We can then schedule your broadband to switch over on the twentieth."
    - "We can arrange that for the twentieth. Tell me your new postcode, and take your router with you, as it will work at the new home."
  worse:
    - "Thank you for the update. I have arranged for your broadband to continue at your current address, with no changes, for the next two years."
    - "Parental controls can be switched on from the router's settings page. They let you block certain websites and set time limits for each child's device."
- context: ["I got a text asking for my card details to release a delivery. Is it really from you?"]
  better:
    - "No, we never ask for card details by text. Please do not tap any links, and contact your bank right away if you entered anything."
    - "That message is not ours and is very likely a scam. Do not reply to it, and check any real deliveries directly on our website."
  worse:
    - "We sell packing boxes in small, medium and large sizes at all of our counters. Tape and padded envelopes are available there as well."
    - "Texts are a popular way to keep in touch these days, and people receive a great many of them. We hope you enjoy reading yours."
- context: ["My recycling bin wasn't emptied on Tuesday, although it was at the kerb the night before."]
  better:
    - "Sorry that we missed it. Give me your address and leave the bin out, and a crew will come back within two working days."
    - "Thank you for reporting this. I can book an extra collection for Friday, so please confirm your street and house number for the driver."
  worse:
    - "Bins can only be emptied if they are put out in time. Next week, please remember to take yours to the kerb the night before."
    - "Library cards are free for all local residents. Bring proof of address to any branch and you can start borrowing books on the same day."
- context: ["I bought a laptop from you five days ago and today it is much cheaper. Can I get the difference back?"]
  better:
    - "Yes, we honour price drops within fourteen days of purchase. Send me your order number and I will refund the difference to your original payment method."
    - "Five days is well within our price promise period. I have compared both prices and refunded the difference, which should reach you later this week."
  worse:
    - "Unfortunately, as you bought the laptop more than a year ago, we cannot adjust the price. We hope it has served you well over that time."
    - "To connect to the guest network, select it from the list and accept the terms. No password is needed, and each session lasts two hours."
- context: ["I'd like to switch my son's swimming lesson from Saturdays to a weekday, because he now has football at weekends."]
  better:
    - "We have spaces at his level on Mondays at four and Wednesdays at five. Tell me which you prefer and I will transfer his place."
    - "Certainly, we run the same lessons after school on most weekdays. Let me know his current group and I will find him a suitable slot."
  worse:
    - "No problem at all. I have moved your son's lesson to Sunday morning, so he can carry on swimming with us every single weekend."
    - "If the car park machine has kept your coins, please note its number and the time. Our office will post you a voucher for the amount."
- context: ["Your website rejects my application form because the attachment is too large. It is a scanned document of thirty megabytes."]
  better:
    - "Our limit is ten megabytes per file. Scanning again in greyscale at a lower resolution should shrink the document enough for the form to accept it."
    - "You could compress the scan or split it into smaller files. If that is difficult, I can send you an upload link that takes larger documents."
  worse:
    - "Thank you for applying. Please try scanning the document at the highest possible quality to make the file bigger, and then attach it once more."
    - "Dogs are welcome in our ground floor rooms for a small nightly charge. We provide a bowl and blanket if you let us know beforehand."
- context: ["I am switching to your mobile network and want to keep my current phone number. How does that work?"]
  better:
    - "Ask your current provider for a transfer code and send it to us. We will move your number across, usually by the next working day."
    - "You can keep it for free. Leave your old plan active, request a transfer code from that provider and enter it when activating our service."
  worse:
    - "Welcome aboard! Since you would like a completely new number, we have picked one at random, and your current one can now be given up."
    - "Our screen protectors come with a cleaning wipe and a fitting frame. Press from the centre outwards to remove any bubbles trapped under the surface."
- context: ["I ordered a cake for collection on Sunday and need the message changed from Happy Birthday to Happy Anniversary."]
  better:
    - "Of course, it has not been decorated yet. Give me your order number and I will make sure it says Happy Anniversary when you collect it."
    - "I have changed the message to Happy Anniversary and told the decorator. There is no extra charge, and the cake will still be ready on Sunday."
  worse:
    - "Thank you for checking on your order. The cake will say Happy Birthday in large letters, just as you wish, and will be ready on Sunday."
    - "If your doorbell camera is offline, check that its battery is charged and that it is within range of the router, then reconnect it."
